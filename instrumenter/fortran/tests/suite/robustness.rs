//! Damaged, huge and deeply nested sources.

use fastrand::Rng;
use pilothouse_format::unit::{Probe, Unit};

use crate::support::run;
use crate::{generator, layout};

const SPLINTERS: &str = "(|)|&|;|'|!|\t|\r|\0|é|9H|=|:|%|*|.x.|end|end do|end if|else|contains|\
    entry e|interface|end interface|type t|module m|use m|block|case(1)|function f()|return|\
    do 10 i=1,2|10 |call x|if(x)|go to 10|assign 10 to i|include 'none'|#if A|#else|#endif|\
    # 7 \"x\"|!$ |!$omp parallel|!$omp end parallel|!$omp parallel do|!$omp atomic|\
    !$pilothouse begin(a)|!$pilothouse end(a)|     &|call pilothouse_begin('a')";

fn mutate(source: &mut Vec<u8>, rng: &mut Rng) {
    let splinters: Vec<_> = SPLINTERS.split('|').collect();
    let at = rng.usize(..=source.len());
    let end = source.len().min(at + rng.usize(..40));
    let splinter = rng.choice(&splinters).unwrap();
    let new = match rng.u8(..5) {
        0 => return drop(source.drain(at..end)),
        1 => vec![rng.u8(..)],
        2 => splinter.as_bytes().to_vec(),
        3 => format!("\n{splinter}\n").into_bytes(),
        _ => format!("\n      {splinter}\n").into_bytes(),
    };
    source.splice(at..at, new);
}

#[test]
fn a_damaged_source_gives_a_sound_unit_or_a_diagnostic() {
    let seeds = std::env::var("PILOTHOUSE_SEEDS").map_or(500, |n| n.parse().unwrap());
    for seed in 0..seeds {
        let mut rng = Rng::with_seed(seed);
        let statements = generator::program(&mut rng);
        let (name, source) = match rng.bool() {
            true => ("a.F", layout::fixed(&statements, &mut rng)),
            false => ("a.F90", layout::free(&statements, &mut rng)),
        };
        let mut source = source.into_bytes();
        for _ in 0..rng.usize(1..6) {
            mutate(&mut source, &mut rng);
        }
        let mode = rng
            .choice(["-fopenmp --inner", "--readable", "--auto"])
            .unwrap();
        let unit = run(&format!("{name} {mode}"), source).unit;
        // Decoding checks every index.
        let decoded = Unit::decode_section(&unit.encode());
        assert_eq!(decoded.0, [unit], "seed {seed}");
    }
}

#[test]
fn nesting_past_the_limit_leaves_one_procedure_unprobed() {
    let source = |depth| {
        let (open, close) = ("do\n".repeat(depth), "end do\n".repeat(depth));
        format!("subroutine deep\n{open}{close}end\nsubroutine flat\nend\n")
    };
    let probes = |depth| {
        let procedures = run("a.f90", source(depth)).unit.procedures;
        procedures.into_iter().map(|p| p.probe).collect::<Vec<_>>()
    };
    assert!(matches!(
        &probes(256)[..],
        [Probe::Probed(_), Probe::Probed(_)]
    ));
    for depth in [257, 100_000] {
        assert!(matches!(&probes(depth)[..],
            [Probe::Unsafe(why), Probe::Probed(_)] if why.contains("too deep")));
    }
}

#[test]
fn expressions_may_nest_without_limit() {
    let (open, close) = ("f(".repeat(200_000), ")".repeat(200_000));
    let source = format!("x = {open}1{close}\nend");
    let unit = run("a.f90 -ffree-line-length-none", source).unit;
    assert_eq!(unit.procedures[0].constructs.len(), 200_000);
}

#[test]
fn modules_that_use_themselves_do_not_hang_the_search_for_a_name() {
    let module = |name, used| {
        format!(
            "module {name}\nuse {used}\nuse far\ncontains\nsubroutine s{name}\ncall x\nend\nend\n"
        )
    };
    for source in [module("a", "a"), module("a", "b") + &module("b", "a")] {
        let unit = run("a.f90", source).unit;
        assert_eq!(unit.procedures[0].constructs[0].name, "x");
    }
}

#[test]
fn a_file_that_includes_itself_is_left_to_the_compiler() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.f90");
    let source = "include 'a.f90'\n";
    std::fs::write(&path, source).unwrap();
    let outcome = run(path.to_str().unwrap(), source);
    assert_eq!(outcome.text.unwrap(), source.as_bytes());
    assert!(outcome.unit.unprobed.unwrap().contains("too deep"));
}
