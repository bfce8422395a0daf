//! Something is killed, or the disk fills, at a random moment.

use std::sync::Mutex;
use std::{fs, iter, thread};

use fastrand::Rng;
use pilothouse_tests::cluster::{Cluster, eventually};
use pilothouse_tests::trace::Trace;
use pilothouse_tests::{output, trials};

/// What is hit, and the name of its process.
const FAULTS: [(&str, &str); 8] = [
    ("program", "here"),
    ("program behind the relay", "there"),
    ("agent", "pilothouse-node"),
    ("host's keeper", "pilothouse-host"),
    ("relay", "pilothouse-site"),
    ("manager", "pilothouse-run"),
    ("client", "client"),
    ("disk", "disk"),
];
const B_HELPERS: [&str; 2] = ["pilothouse-host", "pilothouse-node"];
/// Its first process reaps no orphans.
const TRIALS_ON_A_CLUSTER: usize = 40;
/// A trial mostly waits.
const CLUSTERS_AT_ONCE: usize = 13;
/// `main`, its loops and the call of `step`.
const MOST_OPEN: u64 = 5;

#[derive(Debug, Default)]
struct Total {
    trials: u64,
    hit: u64,
    recovered: u64,
    events: u64,
    lost_events: u64,
}

struct Bench {
    cluster: Cluster,
    result: String,
}

impl Bench {
    fn new() -> Self {
        let cluster = Cluster::default();
        cluster.common.copy_program("trust/tallied.c");
        cluster.common.copy_program("trust/fault.sh");
        let result = cluster.ok(
            "set -e; mkdir disk; mount -t tmpfs -o size=16m disk disk; cd /tmp/common; ln pilothouse client
             for name in here there; do pilothouse cc --select all gcc -O2 -Dstep=$name tallied.c -o $name; done
             gcc -O2 tallied.c -o plain; ./plain plain.tally",
        );
        Self { cluster, result }
    }

    fn trial(&self, seed: u64, victim: &str, total: &Mutex<Total>) {
        let (cluster, mut random) = (&self.cluster, Rng::with_seed(seed));
        let (delay_s, nth) = (0.3 * random.f64(), random.u8(1..=2));
        let done = output(&mut cluster.shell(&format!("fault.sh {delay_s:.4} {victim} {nth}")));
        let said = fs::read_to_string(cluster.path("head", "said")).unwrap();
        let said = format!("seed {seed}: {victim} after {delay_s:.3} s\n{said}");
        assert!(done.status.success(), "{done:?}\n{said}");
        let is_hit = done.stdout == b"hit\n";

        // What a full disk has refused, or nobody was left to send, waits on its host.
        let copy = || cluster.ok("rm -rf run; cp -r disk/run run");
        copy();
        eventually("the end of b's agent", || {
            cluster.processes("b", &B_HELPERS).is_empty()
        });
        if ["disk", B_HELPERS[0]].contains(&victim) && cluster.report("run").0["complete"] == false
        {
            cluster.ok(
                "left=$(ssh b pilothouse recover | grep ^/) || exit 0; rm -rf /tmp/common/left
                 ssh b mv $left /tmp/common/left && pilothouse recover disk/run /tmp/common/left",
            );
            total.lock().unwrap().recovered += 1;
            copy();
        }
        let report = cluster.report("run");
        let said = format!(
            "{said}{} {}",
            report.0["incomplete_because"], report.0["notices"]
        );
        let mut is_cut_short = false;
        for program in ["here", "there"] {
            let read = |end| fs::read(cluster.common.path(&format!("{program}.{end}")));
            let tally = read("tally").ok().and_then(|bytes| bytes.try_into().ok());
            let (steps, count) = (
                tally.map_or(0, u64::from_le_bytes),
                report.count("procedure", program),
            );
            let printed = String::from_utf8(read("out").unwrap()).unwrap();
            if printed.is_empty() && program == victim && is_hit {
                // The probe counts a step just before the step does.
                assert!(
                    count == steps || count == steps + 1,
                    "{said}{count} of {steps}"
                );
                is_cut_short |= steps > 0;
            } else {
                assert_eq!((&printed, count), (&self.result, steps), "{said}");
            }
        }
        let is_program_hit = is_hit && ["here", "there"].contains(&victim);
        if is_cut_short || !is_program_hit {
            assert_eq!(report.0["complete"], !is_cut_short, "{said}");
        }

        let trace = Trace::of(&cluster.path("head", "run"));
        assert_eq!(
            report.0["lost_events"],
            trace.lost + trace.lost_facts,
            "{said}"
        );
        // An entry's event comes just before its count.
        let accounted = trace.entries + trace.exits + trace.lost;
        let open = if is_program_hit { MOST_OPEN } else { 0 };
        assert!(
            accounted.abs_diff(2 * trace.counted) <= open,
            "{said}{trace:?}"
        );
        assert!(trace.lost > 0 || trace.misnested == 0, "{said}{trace:?}");
        let mut total = total.lock().unwrap();
        total.trials += 1;
        total.hit += u64::from(is_hit);
        total.events += accounted;
        total.lost_events += trace.lost;
    }
}

#[test]
fn the_result_stands_the_run_opens_and_each_loss_is_counted() {
    let count = trials(FAULTS.len() as u64);
    let seeds = Vec::from_iter(0..count);
    let batches = Mutex::new(seeds.chunks(TRIALS_ON_A_CLUSTER));
    let next_batch = || batches.lock().unwrap().next();
    let totals = FAULTS.map(|_| Mutex::new(Total::default()));
    let work = || {
        for seeds in iter::from_fn(next_batch) {
            let bench = Bench::new();
            for &seed in seeds {
                let fault = seed as usize % FAULTS.len();
                bench.trial(seed, FAULTS[fault].1, &totals[fault]);
            }
        }
    };
    thread::scope(|scope| (0..CLUSTERS_AT_ONCE).for_each(|_| _ = scope.spawn(work)));

    let totals = totals.map(|total| total.into_inner().unwrap());
    for ((fault, _), total) in FAULTS.iter().zip(&totals) {
        println!("{fault}: {total:?}");
    }
    assert!(totals.iter().map(|total| total.hit).sum::<u64>() > count / 3);
}

#[test]
fn a_host_that_comes_when_the_disk_is_full_is_missed() {
    let cluster = Bench::new().cluster;
    cluster.common.write(
        "job",
        "cat /dev/zero >disk/filler
         printenv PILOTHOUSE_JOB | ssh b pilothouse join --stdin there tally",
    );
    cluster.ok("pilothouse run -o disk/run --listen -- sh /tmp/common/job && cp -r disk/run run");
    let report = cluster.report("run");
    let because = report.0["incomplete_because"].to_string();
    // Now and then its records get in at the very end, in the space that was set aside.
    let has_all = report.count("procedure", "there") == 200_000;
    assert!(
        has_all || because.contains("missing from host b"),
        "{because}"
    );
}
