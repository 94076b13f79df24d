fn main() {
    // The C library's start-up would be part of what `stamp` measures.
    println!("cargo::rustc-link-arg-bin=stamp=-nostartfiles");
    println!("cargo::rustc-link-arg-bin=stamp=-l:libc.a");
}
