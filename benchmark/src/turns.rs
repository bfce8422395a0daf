//! Times two commands that have the machine in short turns.
//!
//! A shared host's speed changes by half from one second to the next, which hides a difference of a
//! hundredth between whole runs. In such turns, both commands meet the same changes.

use std::fs;
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

/// Long beside the time that caches take to fill again.
const TURN: Duration = Duration::from_millis(25);
const LOOK: Duration = Duration::from_millis(5);

struct Player<'a> {
    command: &'a mut Command,
    child: Option<Child>,
    stopped: Vec<i32>,
    seconds: f64,
    has_ended: bool,
}

/// The seconds for which each command had the machine. Both must succeed.
pub fn wall_times(commands: [&mut Command; 2]) -> [f64; 2] {
    let mut players = commands.map(|command| Player {
        command,
        child: None,
        stopped: Vec::new(),
        seconds: 0.0,
        has_ended: false,
    });
    while players.iter().any(|it| !it.has_ended) {
        (players.iter_mut().filter(|it| !it.has_ended)).for_each(Player::take_turn);
    }
    players.map(|it| it.seconds)
}

impl Player<'_> {
    fn take_turn(&mut self) {
        let start = Instant::now();
        (self.stopped.drain(..).rev()).for_each(|pid| signal(pid, libc::SIGCONT));
        let command = &mut self.command;
        let child = (self.child).get_or_insert_with(|| command.spawn().expect("a program"));
        while start.elapsed() < TURN && !self.has_ended {
            sleep(LOOK);
            if let Some(status) = child.try_wait().expect("a child") {
                assert!(status.success(), "{command:?}: {status}");
                self.has_ended = true;
            }
        }
        if !self.has_ended {
            stop_family(child.id() as i32, &mut self.stopped);
        }
        self.seconds += start.elapsed().as_secs_f64();
    }
}

/// Stops a process and all that descend from it, such as an agent.
fn stop_family(pid: i32, stopped: &mut Vec<i32>) {
    let read = |name: &str| fs::read_to_string(format!("/proc/{pid}/{name}")).unwrap_or_default();
    // It would pass each signal on to its ranks, later. It only waits for them anyway.
    if !read("comm").starts_with("mpirun") {
        signal(pid, libc::SIGSTOP);
        stopped.push(pid);
    }
    for child in read(&format!("task/{pid}/children")).split_whitespace() {
        stop_family(child.parse().expect("a process id"), stopped);
    }
}

fn signal(pid: i32, signal: i32) {
    // SAFETY: the call touches no memory.
    unsafe { libc::kill(pid, signal) };
}
