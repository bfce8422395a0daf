//! The parsers behind the directives that say how to run and what to read.

use std::process::Command;
use std::time::Duration;

use fastrand::Rng;
use pilothouse_directives::{Place, Setting, Study};
use pilothouse_experiments::{Output, Settings, Template, duration};

fn soup(random: &mut Rng, pieces: &[&str], most: usize) -> String {
    let count = random.usize(..=most);
    (0..count)
        .map(|_| pieces[random.usize(..pieces.len())])
        .collect()
}

#[test]
fn a_shell_gets_any_value_as_it_is() {
    let pieces = [
        "a", " ", "'", "\"", "$", "$V", "{V}", "`", "\\", ";", "*", "\n", "é", "(", "#", "~", "-",
    ];
    let template = r#"printf '%s|' {V} "<$V>" '<{V}>' x${V}y '$V'"#;
    let (template, mut random) = (
        Template::parse(template, &["V"]).unwrap(),
        Rng::with_seed(1),
    );
    for _ in 0..100 {
        let value = soup(&mut random, &pieces, 5);
        let command = template.fill(&[("V".into(), value.clone())]);
        let mut shell = Command::new("sh");
        let done = shell
            .args(["-c", &command.text])
            .envs(command.variables)
            .output()
            .unwrap();
        let expected = format!("{value}|<{value}>|<{value}>|x{value}y|$V|");
        assert_eq!(String::from_utf8_lossy(&done.stdout), expected);
    }
}

#[test]
fn three_dots_split_a_value_into_words() {
    let template = Template::parse("cc {F...} a.c", &["F"]).unwrap();
    assert_eq!(
        template.fill(&[("F".into(), "-O2  -g".into())]).text,
        "cc -O2 -g a.c"
    );
}

#[test]
fn an_output_is_the_last_value_after_its_label() {
    for (directive, text, value) in [
        (
            "time",
            &b"Time = 1\r\ntime: 2.5e-3s\r\n"[..],
            Some("2.5e-3"),
        ),
        ("time", b"runtime = 1\ntimes = 2", None),
        ("steps", b"\xe9 steps     12", Some("12")),
        ("verdict", b"verdict is PASS, of course", Some("PASS")),
        (
            "e after 'max |r|'",
            b" max   |r| : -.5D+01",
            Some("-.5D+01"),
        ),
        ("norm", b" norm =  0.12+105", Some("0.12E+105")),
        ("norm", b" norm = 1.2E-105", Some("1.2E-105")),
        (r"rate matching (\S+) MB/s", b"at 3.5 MB/s", Some("3.5")),
    ] {
        assert_eq!(
            Output::parse(directive).unwrap().find(text).as_deref(),
            value,
            "{directive}"
        );
    }
}

#[test]
fn times_are_read_as_people_write_them() {
    for (text, seconds) in [
        ("90", 90.0),
        ("1.5S", 1.5),
        ("10 min", 600.0),
        ("1:30:00", 5400.0),
    ] {
        assert_eq!(duration(text), Ok(Duration::from_secs_f64(seconds)));
    }
    for text in ["", "0", "-1", "nan", "inf", "1e99", "1:2:3:4", "3 weeks"] {
        assert!(duration(text).is_err(), "{text}");
    }
}

#[test]
fn any_setting_is_taken_or_refused_at_its_line() {
    let words = "build hunt ignore jobs metrics mode output regions repeat run scheduler search site time-limit";
    let words: Vec<_> = words.split(' ').collect();
    let pieces = [
        " ",
        " ",
        "'",
        "\"",
        "\\",
        "{",
        "}",
        "$",
        "=",
        "é",
        "[",
        "1",
        "-",
        ":",
        "x",
        "slurm ",
        "host=",
        "from ",
        "after ",
        "matching ",
        "min ",
        "budget=",
        "include ",
        "submit=",
        "{script}",
        "...",
    ];
    let (mut random, mut taken) = (Rng::with_seed(2), 0);
    for line in 1..=3000 {
        let place = Place {
            file: "job.sh".into(),
            line,
        };
        let mut study = Study::default();
        study.settings.push(Setting {
            word: words[random.usize(..words.len())].to_owned(),
            text: soup(&mut random, &pieces, 6),
            place: place.clone(),
        });
        match Settings::read(&study) {
            Ok(_) => taken += 1,
            Err(error) => assert!(error.place == place && !error.fix.is_empty(), "{error}"),
        }
    }
    assert!((300..2700).contains(&taken), "{taken}");
}

#[test]
fn without_a_directive_the_command_follows_from_the_files() {
    let linked = "EXE := solver\nall: $(EXE)\n$(EXE): a.o\n\t$(CC) -o $@ a.o\na.o: a.c\n\t$(CC) -c -o $@ a.c\n";
    let two = format!("{linked}tool: b.c\n\tcc -o tool b.c\n");
    for (name, text, command) in [
        ("Makefile", linked, Some("./solver")),
        ("Makefile", "all:\n\tgfortran p.f -o p.x\n", Some("./p.x")),
        ("Makefile", &two, None),
        ("run", "#!/bin/bash\n", Some("/bin/bash ./run")),
        ("job.cmd", "#!/bin/sh\n", Some("/bin/sh ./job.cmd")),
        ("run.txt", "notes\n", None),
        ("plot.py", "#!/usr/bin/python3\n", None),
    ] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.c"), "// pilothouse$ assign n = {1}\n").unwrap();
        std::fs::write(folder.path().join(name), text).unwrap();
        let settings = Settings::read(&Study::read(folder.path()).unwrap()).unwrap();
        assert_eq!(settings.run, command.map(Template::literal), "{text}");
    }
}
