//! libFuzzer, on the target that `$PILOTHOUSE_FUZZ` names. Without one, it writes each target's
//! seeds to `NAME/corpus`, and lists the targets.

#![no_main]

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;
use std::{env, fs, panic, process, thread};

use pilothouse_fuzz::{TARGETS, Target};

const PATIENCE: Duration = Duration::from_secs(10);

static TARGET: OnceLock<&Target> = OnceLock::new();
static INPUT: Mutex<Vec<u8>> = Mutex::new(Vec::new());
static HAS_MOVED_ON: AtomicBool = AtomicBool::new(true);
static PLACES: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

fn write_seeds() {
    for target in TARGETS {
        let corpus = format!("{}/corpus", target.name);
        fs::create_dir_all(&corpus).unwrap();
        for (number, seed) in (target.seeds)().iter().enumerate() {
            fs::write(format!("{corpus}/seed-{number}"), seed).unwrap();
        }
        println!("{} {}", target.name, target.folder);
    }
}

fn start() {
    let name = env::var("PILOTHOUSE_FUZZ").unwrap_or_default();
    let Some(target) = TARGETS.iter().find(|it| it.name == name) else {
        write_seeds();
        process::exit(0);
    };
    TARGET.get_or_init(|| target);
    // libFuzzer's own alarm can deadlock in the allocator. On an exit, it keeps the input too.
    thread::spawn(|| {
        while HAS_MOVED_ON.swap(false, Relaxed) {
            thread::sleep(PATIENCE);
        }
        eprintln!("ERROR: an input has taken more than {PATIENCE:?}");
        process::exit(1);
    });
    // Fuzzing goes on after a panic, and keeps the first input for each place.
    panic::set_hook(Box::new(move |panic| {
        let place = panic
            .location()
            .map(ToString::to_string)
            .unwrap_or_default();
        let file = format!("{name}/panic-{}", place.replace('/', "-"));
        if PLACES.lock().unwrap().insert(place) {
            fs::write(file, &*INPUT.lock().unwrap()).unwrap();
            eprintln!("{panic}\n{}", std::backtrace::Backtrace::capture());
        }
    }));
}

libfuzzer_sys::fuzz_target!(init: start(), |input: &[u8]| {
    HAS_MOVED_ON.store(true, Relaxed);
    input.clone_into(&mut INPUT.lock().unwrap());
    let _ = panic::catch_unwind(|| TARGET.get().map(|target| (target.feed)(input)));
});

/// Makes the first number from `at` on far larger: a decimal in a text, and else a varint.
fn inflate(input: &mut Vec<u8>, at: usize, rng: &mut fastrand::Rng) {
    let is_text = input[at..].iter().take(40).all(|&byte| byte >= b'\t');
    let digit = input[at..].iter().position(u8::is_ascii_digit);
    let (at, filler) = match digit.filter(|_| is_text) {
        Some(digit) => (at + digit, vec![b'9'; rng.usize(1..20)]),
        None => (at, vec![0xff; rng.choice([1, 2, 4, 8, 9, 9]).unwrap()]),
    };
    input.splice(at..at, filler);
}

// A long input takes long to try, so it gets several changes at once.
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, most: usize, seed: u32| {
    let (mut rng, mut size) = (fastrand::Rng::with_seed(seed.into()), size);
    for _ in 0..=rng.usize(..=(size / 500).min(8)) {
        if rng.u8(..3) > 0 {
            size = libfuzzer_sys::fuzzer_mutate(data, size, most);
        } else {
            let mut input = data[..size].to_vec();
            inflate(&mut input, rng.usize(..=size), &mut rng);
            size = input.len().min(most);
            data[..size].copy_from_slice(&input[..size]);
        }
    }
    size
});
