//! The allocator: size classes over a static arena, and libc for what does not fit.
//!
//! musl's `malloc` maps and unmaps memory for nearly every block while its heap is small, which
//! would be most of the cost of a start and of a walk of /proc. The arena takes no system call,
//! and is there even when the address-space limit has been reached.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, UnsafeCell};
use std::ptr;

/// Where the kernel's pages are larger than this, `settle` hands nothing back.
const PAGE: usize = 4096;
const ARENA_SIZE: usize = 1024 * 1024;
const SMALLEST: usize = 16;
const LARGEST: usize = 64 * 1024;
const CLASSES: usize = LARGEST.ilog2() as usize + 1;
/// Deeper than start-up's calls go.
const STACK_DEPTH: usize = 64 * 1024;

#[repr(C)]
struct Arena {
    /// Small blocks come from the front, which shares its page with other variables.
    front: Cell<usize>,
    /// Whole pages come from the back.
    back: Cell<usize>,
    /// By the logarithm of the size. A free block starts with the address of the next.
    free: [Cell<*mut u8>; CLASSES],
    rest: UnsafeCell<[u8; ARENA_SIZE]>,
}

// SAFETY: drainit has one thread.
unsafe impl Sync for Arena {}

static ARENA: Arena = Arena {
    front: Cell::new(0),
    back: Cell::new(0),
    free: [const { Cell::new(ptr::null_mut()) }; CLASSES],
    rest: UnsafeCell::new([0; ARENA_SIZE]),
};

fn class_size(layout: Layout) -> Option<usize> {
    let fits = layout.size() <= LARGEST && layout.align() <= SMALLEST;
    fits.then(|| layout.size().max(SMALLEST).next_power_of_two())
}

impl Arena {
    fn list(&self, size: usize) -> Option<&Cell<*mut u8>> {
        self.free.get(size.ilog2() as usize)
    }

    fn holds(&self, block: *mut u8) -> bool {
        block.addr().wrapping_sub(self.rest.get().addr()) < ARENA_SIZE
    }

    fn reuse(&self, size: usize) -> Option<*mut u8> {
        let list = self.list(size).filter(|list| !list.get().is_null())?;
        // SAFETY: `dealloc` wrote the link, and nobody has had the block since.
        Some(list.replace(unsafe { list.get().cast::<*mut u8>().read() }))
    }

    fn carve(&self, size: usize) -> Option<*mut u8> {
        let rest = self.rest.get().cast::<u8>();
        let front = rest.addr().next_multiple_of(SMALLEST) + self.front.get();
        let back = (rest.addr() + ARENA_SIZE) / PAGE * PAGE - self.back.get();
        let (end, block) = if size < PAGE { (&self.front, front) } else { (&self.back, back - size) };
        (front + size <= back).then(|| {
            end.set(end.get() + size);
            rest.with_addr(block)
        })
    }
}

pub struct Allocator;

// SAFETY: the two ends never cross, a block is on a list only while it is free, and each block
// goes back to the allocator whose range it is in.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let own = class_size(layout).and_then(|size| ARENA.reuse(size).or_else(|| ARENA.carve(size)));
        // SAFETY: the caller's contract is the same.
        own.unwrap_or_else(|| unsafe { System.alloc(layout) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: a block of ours is aligned and has room for the link. Any other is `System`'s.
        unsafe {
            match class_size(layout).filter(|_| ARENA.holds(block)).and_then(|size| ARENA.list(size)) {
                Some(list) => block.cast::<*mut u8>().write(list.replace(block)),
                None => System.dealloc(block, layout),
            }
        }
    }
}

/// Ends start-up: hands back the free pages of the arena, and the stack below the page that
/// the next signal will need.
#[inline(never)]
pub fn settle() {
    let mut size = PAGE;
    while size <= LARGEST {
        while let Some(block) = ARENA.reuse(size) {
            // SAFETY: the block is ours, and is never used again.
            unsafe { discard(block.addr(), size) };
        }
        size *= 2;
    }
    let in_use = (&raw const size).addr().saturating_sub(PAGE) / PAGE * PAGE;
    // SAFETY: this function is never inlined, so its frame is small and the lowest in use. The
    // margin covers the rest of it, and those of `discard` and `madvise`. The kernel leaves a gap
    // below the stack that is wider than the range.
    unsafe { discard(in_use - STACK_DEPTH, STACK_DEPTH) };
}

/// # Safety
/// Nothing relies on what the range holds.
unsafe fn discard(start: usize, length: usize) {
    // SAFETY: the caller's promise. The kernel would round the range up to its own page size.
    unsafe {
        if libc::getauxval(libc::AT_PAGESZ) as usize == PAGE {
            libc::madvise(ptr::without_provenance_mut(start), length, libc::MADV_DONTNEED);
        }
    }
}
