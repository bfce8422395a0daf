//! Attaching to a live run: finding it, keys, feeds, and clients in Rust and Python.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use pilothouse_format::records::Record;
use pilothouse_format::run::{read_events, read_records};
use pilothouse_sensors::live::{Client, Feed, Item, KeyFile, Subscription};
use pilothouse_tests::cluster::eventually;
use pilothouse_tests::live::{manager, python_with, steady};
use pilothouse_tests::{Sandbox, output, root, succeed};
use serde_json::Value;

/// `pilothouse` for somebody who sees neither the owner's sessions nor the owner's keys.
fn as_guest(sandbox: &Sandbox, arguments: &str) -> Command {
    fs::create_dir_all(sandbox.path("guest")).unwrap();
    let mut command = sandbox.pilothouse(arguments);
    command
        .env("PILOTHOUSE_SHM", sandbox.path("guest"))
        .env("XDG_STATE_HOME", sandbox.path("guest"));
    command
}

fn error_of(command: &mut Command) -> String {
    let done = output(command);
    assert_eq!(done.status.code(), Some(1), "{command:?}");
    String::from_utf8_lossy(&done.stderr).into_owned()
}

/// A feed over loopback.
fn guest_feed(sandbox: &Sandbox, name: &str, subscription: Subscription) -> Feed {
    sandbox.ok(&format!("key run --for {name}"));
    let key = KeyFile::read(&sandbox.path(&format!("{name}.key"))).unwrap();
    Feed::of_client(
        Client::with_key(key, None, Duration::from_secs(60)).unwrap(),
        subscription,
    )
}

/// Gives `each` the items of a feed until it returns true, or the feed ends.
fn follow(feed: &mut Feed, mut each: impl FnMut(Item) -> bool) {
    let deadline = Instant::now() + Duration::from_secs(180);
    loop {
        assert!(Instant::now() < deadline, "the feed never gave it");
        match feed.next(Duration::from_millis(100)).unwrap() {
            Item::Ended => return,
            item => {
                if each(item) {
                    return;
                }
            }
        }
    }
}

#[test]
fn a_live_run_is_found_by_its_connection_string_and_a_finished_one_still_has_sensors() {
    let (sandbox, run) = steady("--param size=big", 1);
    let connection = run.connection.clone();
    let listed: Vec<Value> = serde_json::from_str(&sandbox.ok("list --json")).unwrap();
    let own = listed
        .iter()
        .find(|it| it["connection"] == connection)
        .expect("the run");
    assert_eq!(own["command"][0], "./steady");
    assert!(sandbox.ok("list").contains(&connection));

    eventually("the probe", || {
        sandbox.sensors("run kind=probe name=level").len() == 1
    });
    let kinds = sandbox
        .sensors(&connection)
        .into_iter()
        .map(|it| it["kind"].to_string());
    let kinds = kinds.collect::<String>();
    for kind in ["tracing", "window", "summary", "probe", "node", "actuator"] {
        assert!(kinds.contains(kind), "{kinds}");
    }
    let gain = &sandbox.sensors(&format!(
        "{connection} name=gain rank=0-3 program=stea* size=big"
    ))[0];
    assert_eq!(
        [&gain["value"], &gain["min"], &gain["max"]].map(Value::as_f64),
        [1.0, 0.0, 10.0].map(Some)
    );
    assert_eq!(
        sandbox.sensors("run rank=1").len() + sandbox.sensors("run region=nowhere").len(),
        0
    );
    let tracing = &sandbox.sensors("run kind=tracing region=wor?")[0];
    assert!(
        tracing["attributes"]["region"]
            .to_string()
            .contains("\"work\"")
    );
    assert!(sandbox.ok("sensors run").contains("(0.0 to 10.0)"));
    eventually("totals", || {
        sandbox.report(&connection).count("procedure", "work") > 0
    });
    sandbox.ok("steer run gain=3");

    run.finish();
    assert!(!sandbox.ok("list").contains(&connection));
    assert!(
        error_of(&mut sandbox.pilothouse(&format!("report {connection}"))).contains("has ended")
    );
    assert!(error_of(&mut sandbox.pilothouse("steer run gain=4")).contains("has ended"));
    assert_eq!(
        sandbox.sensors("run name=gain")[0]["value"].as_f64(),
        Some(3.0)
    );
    assert_eq!(sandbox.sensors("run kind=probe")[0]["name"], "level");
}

#[test]
fn only_the_owner_and_the_holders_of_keys_get_in() {
    let (sandbox, run) = steady("", 1);
    let connection = &run.connection;
    let guest = |arguments: &str| as_guest(&sandbox, &arguments.replace("RUN", connection));
    assert!(error_of(&mut guest("sensors RUN")).contains("you have no key"));
    let mode = |name| {
        fs::metadata(sandbox.path(name))
            .unwrap()
            .permissions()
            .mode()
            & 0o777
    };
    assert_eq!(mode("run"), 0o700);
    let ports = || {
        let listening = succeed(Command::new("ss").arg("-ltnpH"));
        let own = format!("pid={},", manager(&sandbox).unwrap());
        Vec::from_iter(
            listening
                .lines()
                .filter(|it| it.contains(&own))
                .map(str::to_owned),
        )
    };
    assert_eq!(ports(), [""; 0]);

    sandbox.ok("key run --for ada");
    assert!(
        matches!(&ports()[..], [only] if only.contains(" 127.0.0.1:")),
        "{:?}",
        ports()
    );
    let key = sandbox.path("ada.key");
    assert_eq!(
        fs::metadata(&key).unwrap().permissions().mode() & 0o777,
        0o600
    );
    fs::set_permissions(&key, fs::Permissions::from_mode(0o644)).unwrap();
    assert!(error_of(guest("sensors RUN").env("PILOTHOUSE_KEY_FILE", &key)).contains("chmod 600"));
    succeed(&mut guest("key --add ada.key"));
    assert!(succeed(&mut guest("list")).contains("watch"));
    assert!(succeed(&mut guest("sensors RUN")).contains("gain"));
    assert!(error_of(&mut guest("steer RUN gain=2")).contains("for watching only"));
    assert!(error_of(&mut guest("key RUN --for eve --steer")).contains("only the run's owner"));

    // With a port, the run is copied over the connection.
    let read = |path: &Path| serde_json::from_slice::<Value>(&fs::read(path).unwrap()).unwrap();
    let address = read(&key)["endpoints"][0]
        .as_str()
        .unwrap()
        .replace("tcp:", "pilothouse:");
    let by_port = format!("{address}/{}", connection.rsplit('/').next().unwrap());
    eventually("the copy's totals", || {
        succeed(&mut guest(&format!("report {by_port}"))).contains("work")
    });
    let report: Value =
        serde_json::from_str(&succeed(&mut guest(&format!("report {by_port} --json")))).unwrap();
    assert!(
        report["complete"] == false && report["processes"][0]["end"] == "unknown",
        "{report}"
    );
    assert!(succeed(&mut guest(&format!("graph {by_port}"))).contains("work"));

    sandbox.ok("key run --for bo --steer");
    succeed(guest("steer RUN gain=2").env("PILOTHOUSE_KEY_FILE", sandbox.path("bo.key")));
    sandbox.ok("key run --revoke ada");
    assert!(error_of(&mut guest("sensors RUN")).contains("revoked"));

    let secrets = [
        key,
        sandbox.path("bo.key"),
        sandbox.path("run/session/owner.key"),
    ];
    let secrets = secrets.map(|file| read(&file)["secret_key"].as_str().unwrap().to_owned());
    run.finish();
    assert_eq!(mode("run"), mode("guest"));
    let stored = sandbox.ok("dump run");
    assert!(stored.contains(r#""who":"bo""#));
    assert!(secrets.iter().all(|secret| !stored.contains(secret)));
}

#[test]
fn a_feed_has_every_value_once_although_its_manager_is_killed() {
    let (sandbox, run) = steady("", 1);
    let mut feed = guest_feed(&sandbox, "ada", Subscription::of(&["probe_value"]).whole());
    let mut fed = Vec::new();
    for _ in 0..3 {
        let enough = fed.len() + 100;
        follow(&mut feed, |item| {
            if let Item::Records(records) = item {
                fed.extend(records);
            }
            fed.len() >= enough
        });
        eventually("a manager", || manager(&sandbox).is_some());
        succeed(Command::new("kill").args(["-KILL", &manager(&sandbox).unwrap()]));
    }
    eventually("steering", || {
        output(&mut sandbox.pilothouse("steer run gain=2"))
            .status
            .success()
    });
    // The feed must have found the last manager before the run ends.
    follow(&mut feed, |item| {
        if let Item::Records(records) = item {
            fed.extend(records);
        }
        matches!(fed.last(), Some(Record::ProbeValue(it)) if it.values.contains(&2.0))
    });
    let ender = std::thread::spawn(|| run.finish());
    follow(&mut feed, |item| {
        if let Item::Records(records) = item {
            fed.extend(records);
        }
        false
    });
    ender.join().unwrap();
    let mut stored = Vec::new();
    read_records(
        &sandbox.path("run"),
        |kind| kind == "probe_value",
        |it| stored.push(it),
    )
    .unwrap();
    assert!(fed == stored, "{} of {}", fed.len(), stored.len());
    assert_eq!(sandbox.report("run").0["complete"], true);
}

#[test]
fn a_late_client_gets_definitions_first_and_a_slow_one_is_told_what_it_missed() {
    let (sandbox, run) = steady("--mode trace --budget none", 100_000);
    let stored_bytes = || fs::metadata(sandbox.path("run/0001.stream")).unwrap().len();
    eventually("a past", || stored_bytes() > 1 << 20);
    let mut feed = guest_feed(&sandbox, "ada", Subscription::default());
    let (mut has_unit, mut paths, mut fed, mut missed, mut first) = (false, 0, 0, 0, None);
    let mut take = |item: Item| {
        match item {
            Item::Records(records) => {
                has_unit |= matches!(records.first(), Some(Record::Unit(_)));
                paths += records
                    .iter()
                    .filter(|it| matches!(it, Record::Path(_)))
                    .count();
            }
            Item::Events(_, events) => {
                assert!(has_unit && events.iter().all(|event| event.path.0 as usize <= paths));
                first.get_or_insert(events[0].time);
                fed += events.len() as u64;
            }
            Item::Missed(kinds) => missed += kinds.get("event").unwrap_or(&0),
            Item::Waiting | Item::Ended => {}
        }
        (fed, missed)
    };
    follow(&mut feed, |item| take(item).0 > 0);
    let behind = stored_bytes() + (36 << 20);
    eventually("a backlog", || stored_bytes() > behind);
    follow(&mut feed, |item| take(item).1 > 0);
    let ender = std::thread::spawn(|| run.finish());
    follow(&mut feed, |item| take(item).0 == 0);
    ender.join().unwrap();

    let (mut before, mut since) = (0, 0);
    read_events(&sandbox.path("run"), |_, events| {
        *(if Some(events[0].time) < first {
            &mut before
        } else {
            &mut since
        }) += events.len() as u64;
    })
    .unwrap();
    assert!(before > 0 && missed > 0);
    assert_eq!(fed + missed, since);
}

#[test]
fn the_python_client_subscribes_and_steers_and_bad_input_is_refused() {
    let python = python_with(&["pyzmq"]);
    let (sandbox, run) = steady("", 1);
    sandbox.copy_program("live/client.py");
    sandbox.ok("key run --for script --steer");
    let mut script = sandbox.command(python);
    succeed(
        script
            .args(["-B", "client.py", "script.key"])
            .env("PYTHONPATH", root().join("clients/python")),
    );
    run.finish();
}
