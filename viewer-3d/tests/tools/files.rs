use std::fs;
use std::os::unix::fs::PermissionsExt;

use egui::Key;
use pilothouse_tests::Sandbox;
use pilothouse_tests::cluster::eventually;
use pilothouse_viewer::{Options, SavedViews};
use pilothouse_world::{SceneKind, View};

use crate::User;

#[test]
fn a_mapping_is_read_on_each_save_and_a_bad_one_changes_nothing() {
    let mapping = |word: &str| format!("[calls.procedure]\nlabel = \"mark{word} {{depth}}\"\n");
    let sandbox = Sandbox::default();
    sandbox.write("looks.toml", mapping("1"));
    let options = Options {
        mapping: Some(sandbox.path("looks.toml")),
        ..Options::default()
    };
    let mut user = User::with(SceneKind::Calls, sandbox, options);
    let until = |user: &mut User, label: &str, is_wrong: bool| {
        eventually(label, || {
            user.screen.settle();
            let mut notes = user.screen.viewer.notes().iter();
            user.state()["labels"].to_string().contains(label)
                && notes.any(|it| it.contains("looks.toml:2")) == is_wrong
        });
    };
    until(&mut user, "mark1", false);
    user.sandbox.write("looks.toml", mapping("2"));
    until(&mut user, "mark2", false);
    user.sandbox
        .write("looks.toml", "[calls.procedure]\nsize = = 2\n");
    until(&mut user, "mark2", true);
    user.sandbox.write("draft", mapping("3"));
    fs::rename(user.sandbox.path("draft"), user.sandbox.path("looks.toml")).unwrap();
    until(&mut user, "mark3", false);
}

#[test]
fn a_saved_view_is_kept_with_the_run() {
    let mut user = User::of(SceneKind::Tunnel);
    for key in [Key::CloseBracket, Key::W, Key::X, Key::V, Key::V] {
        user.tap(key);
    }
    let saved = SavedViews::of(&user.sandbox.path("run"), None);
    assert!(user.view().range_s.is_some() && user.view().pose.is_some());
    let (kept, own) = (saved.named("view 2").unwrap(), user.view());
    assert_eq!((kept.pose, &kept.cut), (own.pose, &own.cut));
    assert!((kept.range_s.unwrap()[1] - own.range_s.unwrap()[1]).abs() < 1e-12);
    saved.forget("view 1").unwrap();
    assert_eq!(saved.all().unwrap().len(), 1);
}

#[test]
fn a_damaged_or_newer_file_of_views_is_never_overwritten() {
    let sandbox = Sandbox::default();
    let (path, saved) = (
        sandbox.path("views.json"),
        SavedViews::of(&sandbox.path(""), None),
    );
    saved.save("a \"view\"/é", &View::default()).unwrap();
    let good = fs::read_to_string(&path).unwrap();
    fs::write(&path, format!("\u{feff}{}", good.replace('\n', "\r\n"))).unwrap();
    assert_eq!(saved.named("a \"view\"/é").unwrap(), View::default());

    fs::write(&path, r#"{"version": 2, "views": {}}"#).unwrap();
    assert!(saved.all().unwrap_err().to_string().contains("newer"));
    let (mut random, mut refused) = (fastrand::Rng::with_seed(6), 0);
    for _ in 0..200 {
        let mut bytes = good.clone().into_bytes();
        bytes[random.usize(..good.len())] = random.u8(..);
        fs::write(&path, &bytes).unwrap();
        if let Err(error) = saved.all() {
            refused += 1;
            assert!(error.to_string().contains("views.json:"), "{error}");
            assert!(saved.save("new", &View::default()).is_err());
            assert_eq!(fs::read(&path).unwrap(), bytes);
        }
    }
    assert!(refused > 50);
}

#[test]
fn a_private_file_of_views_stays_private() {
    let sandbox = Sandbox::default();
    let file = sandbox.path("views.json");
    let saved = SavedViews::of(&sandbox.path("run"), Some(file.as_path()));
    saved.save("first", &View::default()).unwrap();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    saved.save("second", &View::default()).unwrap();
    let mode = fs::metadata(&file).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}
