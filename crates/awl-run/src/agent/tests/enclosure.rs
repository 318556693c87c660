//! The agent stage with a shell, as on a runner.

use std::fs::{self, File};
use std::time::Duration;

use awl_policy::{Stage, wire};
use awl_record::Outcome;
use awl_twin::Turn;
use serde_json::json;

use super::Runner;

awl_sandbox::enter_before_main!();

fn with_shell(script: &str) -> Runner {
    let mut runner = Runner::new([Turn::shell(script)]);
    runner.policy["tools"]["bash"] = true.into();
    runner.env.set("PATH", "/usr/bin:/bin");
    runner
}

#[tokio::test]
async fn a_cancelled_run_ends_every_process_and_still_writes_its_record() {
    let runner = with_shell("exec 4> held; flock 4; trap '' TERM HUP; setsid sleep 600 & touch ready; wait");
    let (work, job) = (runner.folder.path().join("work"), Box::new(runner.job(Stage::Agent)));
    let interrupt = async {
        while !work.join("ready").exists() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        assert!(File::open(work.join("held")).unwrap().try_lock().is_err());
        job.cancel.cancel();
    };
    let (ending, interrupted) =
        tokio::join!(Box::pin(super::super::run(&job)), tokio::time::timeout(Duration::from_secs(60), interrupt));
    let conclusion = job.finish(ending.unwrap()).unwrap().conclusion;
    assert_eq!(
        (conclusion.outcome, &*conclusion.reason, interrupted),
        (Some(Outcome::Failed), "the run was cancelled", Ok(()))
    );
    File::open(work.join("held")).unwrap().try_lock().unwrap();
    let record = fs::read_dir(runner.folder.path().join("temp").join(wire::RECORD_FOLDER)).unwrap();
    assert!(
        record.flatten().any(|file| fs::read_to_string(file.path()).is_ok_and(|text| text.contains("was cancelled")))
    );
}

#[tokio::test]
async fn the_sandbox_goes_off_on_a_runner_and_never_on_a_persons_machine() {
    for is_runner in [true, false] {
        let mut runner = with_shell("touch ran; touch ../outside; true");
        runner.policy["sandbox"] = json!({"agent": false});
        runner.policy["workflow"]["lax"] = true.into();
        runner.env.set("GITHUB_ACTIONS", "true");
        let mut job = Box::new(runner.job(Stage::Agent));
        if is_runner {
            job.env.0.remove(wire::SHARED);
        }
        Box::pin(super::super::run(&job)).await.unwrap();
        let exists = |name: &str| runner.folder.path().join(name).exists();
        assert_eq!((exists("work/ran"), exists("outside")), (true, is_runner));
    }
}
