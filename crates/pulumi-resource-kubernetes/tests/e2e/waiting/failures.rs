//! Failures that end a wait early, and what can be done after one.

use testbed::Op;

use super::*;

#[test]
fn an_invalid_image_name_is_final_and_a_corrected_program_deploys() {
    let site = Site::new();
    let (mut web, reason) = site.up_fails(&deployment(image::INVALID_NAME));
    assert_says(
        &reason,
        &["web failed: ", "container \"app\": InvalidImageName"],
    );
    site.up(&service("web"));
    assert_eq!(
        web.up(&deployment("nginx")).unwrap().outputs["status"]["availableReplicas"],
        2
    );
}

#[test]
fn a_missed_progress_deadline_is_final_for_its_generation_only() {
    let site = Site::new();
    let (mut web, reason) = site.up_fails(&set(
        deployment(image::NEVER_READY),
        "spec.progressDeadlineSeconds",
        1,
    ));
    assert_says(&reason, &["web failed: ", "ProgressDeadlineExceeded"]);
    site.up(&service("web"));
    assert_says(
        &site.plugin.warnings().join("\n"),
        &["Deployment web has missed its progress deadline"],
    );
    web.up(&set(
        deployment("nginx"),
        "spec.progressDeadlineSeconds",
        500,
    ))
    .unwrap();
}

#[test]
fn a_failed_pod_or_job_is_final_and_an_unready_job_can_be_replaced() {
    let site = Site::new();
    let spec = set(
        template("bare", image::OUT_OF_MEMORY)["spec"].take(),
        "restartPolicy",
        "Never",
    );
    assert_says(
        &site.up_fails(&object("v1", "Pod", "bare", spec)).1,
        &["bare failed: ", "ran out of memory"],
    );

    let failing = annotated(job("task", image::CRASH), "replaceUnready", "true");
    let (task, reason) = site.up_fails(&failing);
    assert_says(
        &reason,
        &[
            "task failed: ",
            "BackoffLimitExceeded",
            "exited with code 1",
        ],
    );
    assert_eq!(task.preview(&failing).unwrap().op, Op::Replace);
    let working = annotated(job("fine", "busybox"), "replaceUnready", "true");
    assert_eq!(site.up(&working).preview(&working).unwrap().op, Op::Same);
}

#[test]
fn a_crash_loop_is_waited_out_unless_there_is_a_grace_period() {
    let site = Site::new();
    let wait = site.start_up(&deployment(image::CRASH));
    site.await_status("CrashLoopBackOff");
    site.turn_pods(2, image::READY);
    wait.join().unwrap().unwrap();

    let impatient = annotated(
        workload("Deployment", "impatient", image::CRASH),
        "errorGraceSeconds",
        "1",
    );
    assert_says(
        &site.up_fails(&impatient).1,
        &["has had failing containers for 1s", "CrashLoopBackOff"],
    );
}

#[test]
fn a_wait_ends_when_its_object_is_deleted_or_the_user_interrupts() {
    let site = Site::new();
    let wait = site.start_up(&deployment(image::PULL_ERROR));
    site.await_status("ImagePullBackOff");
    site.ns.delete("apps/v1", "Deployment", "web");
    assert_says(
        wait.join().unwrap().unwrap_err().message(),
        &["deleted during the wait"],
    );

    let wait = site.start_up(&workload("Deployment", "large", image::UNSCHEDULABLE));
    site.await_status("Unschedulable");
    site.plugin.cancel();
    let error = wait.join().unwrap().unwrap_err();
    assert_says(
        &error.as_partial().unwrap().reasons[0],
        &["was cancelled", "Insufficient cpu"],
    );
}

#[test]
fn a_deletion_names_its_finalizer_and_ends_when_that_is_removed() {
    let site = Site::new();
    let held = |name| json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "finalizers": ["example.com/hold"]}});
    site.up(&annotated(held("skipped"), "skipAwait", "true"))
        .destroy()
        .unwrap();

    let mut resource = site.up(&held("held"));
    let deletion = thread::spawn(move || resource.destroy());
    site.await_status("held by the finalizer example.com/hold");
    assert!(!deletion.is_finished());
    site.ns.patch(
        "v1",
        "ConfigMap",
        "held",
        json!({"metadata": {"finalizers": null}}),
    );
    deletion.join().unwrap().unwrap();
    assert!(site.ns.get("v1", "ConfigMap", "held").is_none());
}

#[test]
fn a_pod_that_goes_at_once_is_not_waited_for() {
    let site = Site::new();
    let spec = set(
        template("done", "busybox")["spec"].take(),
        "restartPolicy",
        "Never",
    );
    let mut pod = site.up(&annotated(
        object("v1", "Pod", "done", spec),
        "deletionPropagationPolicy",
        "background",
    ));
    site.ns.wait_for("v1", "Pod", "done", |it| {
        it["status"]["phase"] == "Succeeded"
    });
    pod.timeout = Some(std::time::Duration::from_secs(30));
    pod.destroy().unwrap();
    assert!(site.ns.get("v1", "Pod", "done").is_none());
}
