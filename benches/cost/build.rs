fn main() {
    // The C library's start-up would be part of what these measure.
    for program in ["stamp", "least", "least_reset"] {
        println!("cargo::rustc-link-arg-bin={program}=-nostartfiles");
        println!("cargo::rustc-link-arg-bin={program}=-l:libc.a");
    }
}
