//! This host, as the agreement sees it.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};
use std::{fs, thread};

use pilothouse_format::RunWriter;
use pilothouse_format::records::{Notice, Record, Ticks};
use pilothouse_format::shm::PAUSED_FILE;

use super::built_in::{BuiltIns, Switches};
use super::ledger::Ledger;
use super::participant::Host;
use super::process::Process;
use super::request::Request;
use super::seat::Seat;
use crate::clock::monotonic_ns;
use crate::session::Session;

pub const LEDGER_FILE: &str = "steering";
/// Without the kernel's fence: far longer than any store stays in a processor's buffer.
const SETTLING: Duration = Duration::from_millis(1);

pub struct Local<'a> {
    pub session: &'a Session,
    pub processes: &'a BTreeMap<u64, Process>,
    pub switches: &'a mut dyn Switches,
    pub writer: &'a mut RunWriter,
}

/// Has the process look at its block in its next `sync`, or now if it waits.
pub fn post(process: &Process) {
    process.block.mail.add_shared(1);
    // SAFETY: the word is mapped, and waking reads nothing else.
    unsafe {
        libc::syscall(
            libc::SYS_futex,
            &process.block.mail,
            libc::FUTEX_WAKE,
            i32::MAX,
        )
    };
}

impl Host for Local<'_> {
    fn seat(&self, process: u64) -> Option<Seat<'_>> {
        self.processes.get(&process).map(Process::seat)
    }

    fn processes(&self) -> Vec<u64> {
        self.processes.keys().copied().collect()
    }

    fn now_ns(&self) -> u64 {
        monotonic_ns()
    }

    fn moment(&self) -> (Ticks, f64) {
        let since_1970 = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        (self.session.clock().now(), since_1970.as_secs_f64())
    }

    fn store(&mut self, ledger: &Ledger) -> bool {
        let path = self.session.folder().join(LEDGER_FILE);
        let (draft, text) = (path.with_extension("new"), serde_json::to_vec(ledger));
        text.is_ok_and(|text| fs::write(&draft, text).is_ok() && fs::rename(draft, path).is_ok())
    }

    fn notify(&mut self, processes: &[u64]) {
        const GLOBAL_EXPEDITED: i32 = 2;
        let processes = processes.iter().filter_map(|id| self.processes.get(id));
        processes.clone().for_each(post);
        let mut held = processes.filter(|it| it.block.hold.get() != 0).peekable();
        if held.peek().is_some() {
            // SAFETY: the call takes no memory.
            let fence = || unsafe { libc::syscall(libc::SYS_membarrier, GLOBAL_EXPEDITED, 0, 0) };
            if !(held.all(|it| it.block.takes_fences.get() != 0) && fence() == 0) {
                thread::sleep(SETTLING);
            }
        }
    }

    fn switch(&mut self, built_ins: &BuiltIns, request: &Request) {
        if let Some(mode) = built_ins.mode {
            self.switches.set_mode(mode, &request.query, &request.who);
        }
        if let Some(seconds) = built_ins.window_s {
            self.switches.set_window(seconds);
        }
        if built_ins.paused == Some(false) && request.query.0.is_empty() {
            let _ = fs::remove_file(self.session.folder().join(PAUSED_FILE));
        }
    }

    fn record(&mut self, records: Vec<Record>) {
        for record in records {
            if let Record::Divergence(it) = &record {
                let text = format!(
                    "rank {} diverged: it heard no decision on {} in time, and went on from step {} \
                     without it",
                    it.rank,
                    it.values.join(" "),
                    it.step
                );
                self.writer.record(&Record::Notice(Notice { text }));
            }
            self.writer.record(&record);
        }
        // The writer keeps what it cannot store now.
        let _ = self.writer.flush();
    }
}
