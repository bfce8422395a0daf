//! Lets a command that runs for long end in good order.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

/// A flag that a request to end sets. A signal that is ignored, as under `nohup`, stays so.
pub fn stop_on_signals() -> std::io::Result<Arc<AtomicBool>> {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|it| it.strip_prefix("SigIgn:"));
    let ignored = ignored.and_then(|it| u64::from_str_radix(it.trim(), 16).ok());
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        if ignored.unwrap_or(0) >> (signal - 1) & 1 == 0 {
            signal_hook::flag::register(signal, stop.clone())?;
        }
    }
    Ok(stop)
}
