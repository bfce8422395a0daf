//! Keeps the targets in working order between runs of the fuzzer.

/// A target whose seeds are all refused would fuzz little but its first check.
#[test]
fn each_target_survives_its_seeds_and_accepts_one() {
    let refuses_all = |target: &&pilothouse_fuzz::Target| {
        let seeds = (target.seeds)();
        seeds.iter().filter_map(|seed| (target.feed)(seed)).count() == 0
    };
    let refusing = pilothouse_fuzz::TARGETS.iter().filter(refuses_all);
    assert_eq!(Vec::from_iter(refusing.map(|it| it.name)), [""; 0]);
}
