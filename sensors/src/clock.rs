//! The run's clock, and what reading it costs.

use std::arch::x86_64::{__cpuid, _rdtsc};
use std::time::Duration;
use std::{env, fs};

use pilothouse_format::records::{self, Ticks};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clock {
    /// The processor's time stamp counter.
    Tsc,
    Monotonic,
}

/// What probes cost on this machine.
#[derive(Clone, Copy, Debug)]
pub struct Costs {
    pub ticks_per_second: f64,
    /// Of one execution of a region.
    pub timed_s: f64,
    pub counted_s: f64,
}

/// A timed execution, as a multiple of its two readings of the time stamp counter. Processors range
/// from 1.05 to 1.65.
const TIMED_OVER_FLOOR: f64 = 1.3;
/// Processor cycles for a counted execution, and for the two trips through Rust of one that is
/// timed by the system's clock.
const COUNTED_CYCLES: f64 = 6.0;
const SLOW_PATH_CYCLES: f64 = 600.0;

impl Clock {
    /// The counter, if it runs at one rate and the kernel has not found it unstable.
    pub fn choose() -> Self {
        let refused = env::var_os("PILOTHOUSE_CLOCK").is_some_and(|name| name == "monotonic");
        let invariant =
            __cpuid(0x8000_0000).eax >= 0x8000_0007 && __cpuid(0x8000_0007).edx & 1 << 8 != 0;
        let sources = "/sys/devices/system/clocksource/clocksource0/available_clocksource";
        let stable = fs::read_to_string(sources).map_or(true, |sources| {
            sources.split_whitespace().any(|name| name == "tsc")
        });
        if invariant && stable && !refused {
            Self::Tsc
        } else {
            Self::Monotonic
        }
    }

    #[inline]
    pub fn now(self) -> Ticks {
        Ticks(match self {
            // SAFETY: every x86-64 processor has the instruction.
            Self::Tsc => unsafe { _rdtsc() },
            Self::Monotonic => monotonic_ns(),
        })
    }

    /// The present in ticks and in time. Of a few tries, the one that was least disturbed counts.
    pub fn reading(self, started_ns: u64) -> records::Clock {
        let bracket = |_| {
            let (before, ns, after) = (self.now().0, monotonic_ns(), self.now().0);
            (after.saturating_sub(before), before.midpoint(after), ns)
        };
        let (_, ticks, ns) = (0..4).map(bracket).min().unwrap_or_default();
        records::Clock {
            host_id: records::HostId(0),
            time: Ticks(ticks),
            elapsed_ns: ns.saturating_sub(started_ns),
        }
    }

    /// Takes about a quarter of a millisecond.
    pub fn measure(self) -> Costs {
        const ROUNDS: u32 = 256;
        let first = self.reading(0);
        let fastest = |work: &dyn Fn()| {
            let trial = |_| {
                let start = monotonic_ns();
                (0..ROUNDS).for_each(|_| work());
                monotonic_ns() - start
            };
            let best = (0..16).map(trial).min().unwrap_or_default();
            Duration::from_nanos(best).as_secs_f64() / f64::from(ROUNDS)
        };
        let floor_s = fastest(&|| _ = std::hint::black_box((self.now(), self.now())));
        let cycle_s = fastest(&wait_96_cycles) / 96.0;
        let last = self.reading(0);
        let elapsed = Duration::from_nanos(last.elapsed_ns - first.elapsed_ns);
        Costs {
            ticks_per_second: last.time.0.saturating_sub(first.time.0) as f64
                / elapsed.as_secs_f64(),
            timed_s: match self {
                Self::Tsc => floor_s * TIMED_OVER_FLOOR,
                Self::Monotonic => floor_s + SLOW_PATH_CYCLES * cycle_s,
            },
            counted_s: COUNTED_CYCLES * cycle_s,
        }
    }
}

/// Each multiplication takes three cycles and waits for the one before, also from call to call.
fn wait_96_cycles() {
    // SAFETY: this changes one register, which it declares.
    unsafe {
        std::arch::asm!(".rept 32", "imul r11, r11", ".endr", out("r11") _, options(nomem, nostack));
    }
}

pub fn monotonic_ns() -> u64 {
    read_ns(libc::CLOCK_MONOTONIC)
}

/// Of this thread, so that waiting for a processor does not count.
pub fn processor_time_s() -> f64 {
    read_ns(libc::CLOCK_THREAD_CPUTIME_ID) as f64 * 1e-9
}

fn read_ns(clock: libc::clockid_t) -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the call writes only to `time`.
    unsafe { libc::clock_gettime(clock, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
