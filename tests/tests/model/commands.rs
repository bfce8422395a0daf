//! The command, and its run in the other commands.

use std::fs;

use pilothouse_tests::{Sandbox, root};
use serde_json::json;

use crate::{assert_near, json};

/// In each step, rank 1 waits 8 ms for rank 0, and then rank 0 waits 6 ms for rank 1's slower thread.
const UNEVEN: &str = "param ranks = 2
param steps = 5
loop step count = steps
  if rank == 0
    compute pack time = 8 ms
    send to = 1, bytes = 1000
  else
    receive from = 0
    parallel threads = 2
      compute solve flops = 6e6 * (thread + 1)
    end
  end
  allreduce bytes = 8
end
";

fn uneven() -> Sandbox {
    let here = Sandbox::default();
    here.write("m.model", UNEVEN);
    here
}

#[test]
fn the_result_is_a_run_for_report_analyze_view_and_what_if() {
    let here = uneven();
    assert_near(&json(&here, "model m.model -o run")["total_s"], 0.070);

    let report = here.report("run");
    assert_eq!(
        (&report.0["simulated"], &report.0["complete"]),
        (&json!(true), &json!(true))
    );
    assert_eq!(
        report.0["messages"],
        json!([{"from": 0, "to": 1, "count": 5, "bytes": 5000}])
    );
    let solve = report.region("procedure", "solve");
    assert_eq!((&solve["count"], &solve["line"]), (&json!(10), &json!(10)));
    assert_near(&solve["inclusive_s"], 0.045);
    assert_eq!(report.count("mpi", "MPI_Allreduce"), 10);

    let findings = json(&here, "analyze run")["findings"].take();
    let finding = |name: &str| {
        let found = findings
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["property"] == name);
        found.unwrap_or_else(|| panic!("no {name} in {findings:#}"))
    };
    assert_near(&finding("late_sender")["seconds"], 0.040);
    assert_eq!(finding("late_sender")["line"], 8);
    assert_eq!(finding("late_sender")["cause"]["procedure"], "pack");
    assert_near(&finding("wait_at_nxn")["seconds"], 0.030);

    fs::rename(here.path("m.model"), here.path("moved")).unwrap();
    here.ok("report run --html page.html");
    assert!(
        fs::read_to_string(here.path("page.html"))
            .unwrap()
            .contains("6e6")
    );
    fs::rename(here.path("moved"), here.path("m.model")).unwrap();

    let faster = json(&here, "what-if run --region pack=2x");
    assert_near(&faster["wall"]["simulated_s"], 0.050);
    here.ok("view run --png run.png --size 400x300");
    assert!(fs::metadata(here.path("run.png")).unwrap().len() > 5000);
    assert!(here.refused("model m.model -o run", &[], 1).contains("run"));
    assert_eq!(here.report("run").count("procedure", "pack"), 5);
}

#[test]
fn parameters_and_machines_are_given_on_the_command_line() {
    let here = uneven();
    here.write("fast.toml", "cpu_speed = 2");
    assert_near(
        &json(&here, "model m.model --set steps=10 --machine fast.toml")["total_s"],
        0.070,
    );
    let sweep = json(&here, "model m.model --sweep steps=1:4:x2");
    assert_eq!(sweep.as_array().unwrap().len(), 3);
    assert_eq!(sweep[2]["parameters"]["steps"], 4.0);
    assert_near(&sweep[2]["total_s"], 0.056);
    let rounds_up = "model cg --set n=1000 --sweep a=5000.666666666666:5000.666666666666";
    assert_eq!(json(&here, rounds_up).as_array().unwrap().len(), 1);
    assert_near(&json(&here, "model m.model --of pack")["value"], 0.020);
    let table = here.ok("model m.model");
    assert!(
        table.contains("70.0 ms") && table.contains("compute solve"),
        "{table}"
    );
    assert_eq!(
        here.ok("model gmres --set n=1000 --set a=5000 --set r=30"),
        "527998\n"
    );

    here.write(
        "ours.model",
        here.ok("model --print-kernels").replace("19*n", "2*n"),
    );
    assert_eq!(
        here.ok("model ours.model --of cg --set n=10 --set a=1"),
        "24\n"
    );
}

#[test]
fn a_mistake_is_told_with_its_file_and_leaves_no_run() {
    let here = uneven();
    here.write("slow.toml", "\ncores = 0");
    for (arguments, status, words) in [
        (
            "--set ranks=3 -o run",
            1,
            "deadlock: rank 2 waits here for a message from rank 0 with tag 0\n  --> m.model:8:5",
        ),
        ("--sweep ranks=2,3", 1, "with ranks = 3"),
        ("--set step=3", 1, "did you mean `steps`?"),
        ("--machine slow.toml", 1, "slow.toml:2"),
        ("--set steps=1e7 --max-steps 1e6", 1, "m.model:3:1"),
        ("--set steps=many", 2, "`many` is no number"),
        ("--sweep steps=1:1e9", 2, "at most 10000"),
    ] {
        let said = here.refused(&format!("model m.model {arguments}"), &[], status);
        assert!(said.contains(words), "{said}");
    }
    assert!(!here.path("run").exists());
}

#[test]
fn a_formula_that_predict_has_fitted_is_a_blocks_cost() {
    let here = Sandbox::default();
    here.write(
        "true.model",
        "loop count = 3\ncompute solve time = 2 ms + 64 ms / ranks\nend",
    );
    for ranks in [2, 4, 8, 12, 16, 32] {
        here.ok(&format!(
            "model true.model --set ranks={ranks} -o runs/{ranks}"
        ));
    }
    here.write("fit.json", here.ok("predict runs --at ranks=64 --json"));
    here.write(
        "m",
        "param ranks = 128\nloop count = 10\ncompute time = fitted(\"fit.json\", solve)\nend",
    );
    assert_near(&json(&here, "model m")["total_s"], 10.0 * 0.0025);
}

#[test]
fn the_examples_are_simulated() {
    let here = Sandbox::default();
    std::os::unix::fs::symlink(root().join("examples/models"), here.path("models")).unwrap();
    assert_eq!(
        json(&here, "model models/heat.model")["messages"],
        200 * 2 * 63
    );
    let cg = json(&here, "model models/cg.model --set iterations=2");
    assert_eq!(
        (&cg["machine"], &cg["nodes"]),
        (&json!("cluster"), &json!(8))
    );
    assert_near(&cg["compute_s"], 125_000.0 * (40e-9 + 2.0 * 68.0 / 1.5e9));
}

#[test]
fn a_replay_knows_the_machine_of_a_simulated_run() {
    let here = Sandbox::default();
    let model = "param ranks = 2
param delay = 7 us
machine latency = delay, bandwidth = 3 GB/s
loop count = 20
  send to = 1 - rank, bytes = 100000
  compute time = 1 ms
  receive from = 1 - rank
  allreduce bytes = 8
end
";
    here.write("m.model", model);
    here.ok("model m.model -o run");
    let slower = json(&here, "what-if run --latency 100us -o slower");
    assert_near(&slower["within"]["recorded"]["latency_s"], 7e-6);
    assert_near(&slower["within"]["recorded"]["bandwidth"], 3e9);
    let simulated = json(&here, "model m.model --set delay=100us")["total_s"].take();
    assert_near(&slower["wall"]["simulated_s"], simulated.as_f64().unwrap());
    let again = json(&here, "what-if slower");
    assert_near(&again["within"]["recorded"]["latency_s"], 100e-6);
    assert_near(&again["within"]["recorded"]["bandwidth"], 3e9);
}
