//! Leaves the processors to the measured program.

use std::time::Duration;

const NICENESS: i32 = 10;

/// Lowers the priority of all threads, and so of those that they start. It cannot be raised again.
pub fn give_way() {
    // SAFETY: the call takes only a number. On Linux it acts on the calling thread alone.
    let niceness = unsafe { libc::nice(NICENESS) };
    let threads = std::fs::read_dir("/proc/self/task").into_iter().flatten();
    for id in threads.filter_map(|it| it.ok()?.file_name().to_str()?.parse().ok()) {
        // SAFETY: this call too takes only numbers.
        unsafe { libc::setpriority(libc::PRIO_PROCESS, id, niceness) };
    }
}

/// What all threads have used so far.
pub fn processor_time() -> Duration {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the call writes only to `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
