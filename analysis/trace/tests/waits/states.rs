//! Each of MPI's wait states, by its definition.

use pilothouse_tests::made_up::MadeUp;

use crate::script::{Outcome, check_waits, microseconds, run};

#[test]
fn a_late_sender_is_waited_for_until_it_enters() {
    check_waits("a:50 Send:52,s1 \n a:10 Recv:55,r0", "LateSender Recv@1 40");
    check_waits("a:5 Send:7,s1 \n a:10 Recv:15,r0", "");
}

#[test]
fn a_late_receiver_counts_only_while_the_send_is_blocked() {
    check_waits(
        "a:10 Ssend:55,s1 \n a:50 Recv:56,r0",
        "LateReceiver Ssend@0 40",
    );
    check_waits("a:10 Send:12,s1 \n a:50 Recv:56,r0", "");
    check_waits(
        "Isend:1,s1q1 a:10 Wait:55,d1 \n a:50 Irecv:51,p0q1 b:900 Wait:901,r0q1",
        "LateReceiver Wait@0 40",
    );
}

#[test]
fn a_wait_on_many_takes_the_largest_and_a_test_nothing() {
    let senders = "\n a:30 Send:31,s0 \n a:70 Send:71,s0";
    let posts = "Irecv:1,p1q1 Irecv:2,p2q2 a:10";
    let with = |calls: &str| format!("{posts} {calls} {senders}");
    check_waits(&with("Waitall:75,r1q1,r2q2"), "LateSender Waitall@0 60");
    check_waits(&with("Testall:75,r1q1,r2q2"), "");
}

#[test]
fn a_partner_that_is_late_both_ways_is_a_late_sender() {
    check_waits(
        "a:10 Sendrecv:55,s1,r1 \n a:50 Sendrecv:55,s0,r0",
        "LateSender Sendrecv@0 40",
    );
    check_waits(
        "Isend:1,s1q1 Irecv:2,p1q2 a:10 Waitall:55,d1,r1q2
         a:50 Isend:51,s0q1 Irecv:52,p0q2 Waitall:55,d1,r0q2",
        "LateSender Waitall@0 40",
    );
}

#[test]
fn receives_match_in_the_order_of_posting() {
    for posts in [
        "Irecv:1,p0q1 Irecv:2,p0q2",
        "Irecv:1,p-2t-2q1 Irecv:2,p-2q2",
    ] {
        let receiver = format!("{posts} a:10 Wait:65,r0q2 Waitany:66,r0q1");
        let outcome = run(&format!("a:20 Send:21,s1 a:60 Send:61,s1 \n {receiver}"));
        assert_eq!(outcome.waits(), "LateSender Wait@1 50");
    }
}

#[test]
fn what_is_cancelled_matches_nothing() {
    check_waits(
        "Isend:1,s1q1 Cancel:2 Wait:3,x1q1,d1 a:50 Send:51,s1
         Irecv:1,p0q1 Cancel:2 Wait:3,d1 a:10 Recv:55,r0",
        "LateSender Recv@1 40",
    );
}

#[test]
fn a_probe_waits_for_the_message_that_is_received_next() {
    check_waits(
        "a:50 Send:52,s1t7 \n a:10 Probe:53 Get_count:54 Recv:56,r0t7",
        "LateSender Probe@1 40",
    );
}

#[test]
fn wrong_order_needs_an_earlier_message_unreceived() {
    let wrong_order = |receives: &str| {
        let sends = "a:5 Send:6,s1t1 a:50 Send:51,s1t2";
        let outcome = run(&format!("{sends} \n a:10 {receives}"));
        let wait = &outcome.analysis.waits[0];
        [wait.seconds, wait.wrong_order_s].map(microseconds)
    };
    assert_eq!(wrong_order("Recv:55,r0t2 Recv:56,r0t1"), [40, 40]);
    assert_eq!(wrong_order("Recv:11,r0t1 Recv:56,r0t2"), [39, 0]);
}

#[test]
fn collectives_wait_for_the_last_or_the_root() {
    let all = |call: &str, root: &str, leaves: [u32; 3]| {
        let ranks = [10, 30, 50].into_iter().zip(leaves);
        let ranks = ranks.map(|(enter, leave)| format!("a:{enter} {call}:{leave},c{root}\n"));
        ranks.collect::<String>()
    };
    check_waits(
        &all("Barrier", "", [55; 3]),
        "WaitAtBarrier Barrier@0 40, WaitAtBarrier Barrier@1 20",
    );
    check_waits(
        &all("Alltoallv", "", [35, 55, 55]),
        "WaitAtNxn Alltoallv@0 25, WaitAtNxn Alltoallv@1 20",
    );
    check_waits(&all("Bcast", "1", [35, 32, 55]), "LateBroadcast Bcast@0 20");
    check_waits(&all("Reduce", "1", [11, 55, 52]), "EarlyReduce Reduce@1 20");
    check_waits(&all("Scan", "", [11, 31, 51]), "");
}

#[test]
fn a_non_blocking_collective_waits_where_it_is_completed() {
    check_waits(
        "Iallreduce:1,cq1 a:10 Wait:55,d1 \n a:50 Iallreduce:51,cq1 Wait:55,d1",
        "WaitAtNxn Wait@0 40",
    );
}

#[test]
fn communicators_are_kept_apart() {
    check_waits(
        "a:10 Barrier:25,cm2 \n a:20 Barrier:25,cm2 \n a:30 Barrier:95,cm3 \n a:90 Barrier:95,cm3",
        "WaitAtBarrier Barrier@0 10, WaitAtBarrier Barrier@2 60",
    );
    // Between the groups {0, 1} and {2}, rank 1 has no part in a reduction to rank 0.
    check_waits(
        "Intercomm_create:1,z2m5 a:10 Reduce:45,c0m5
         Intercomm_create:1,z2m5 a:90 Reduce:91,cm5
         Intercomm_create:1,z1m5 a:40 Reduce:41,c0m5",
        "EarlyReduce Reduce@0 30",
    );
}

#[test]
fn a_request_may_end_in_another_thread() {
    check_waits(
        "a:50 Send:51,s1 a:90 Send:91,s1 \n Irecv:1,p0q1 a:60 Recv:95,r0 \n + a:10 Wait:55,r0q1",
        "LateSender Recv@1 30, LateSender Wait@2 40",
    );
}

#[test]
fn long_lists_of_blocks_lose_none() {
    for rounds in [32, 33, 64, 65, 100] {
        let folder = tempfile::tempdir().unwrap();
        let mut run = MadeUp::new(folder.path());
        let [send, receive] = ["MPI_Send", "MPI_Recv"].map(|name| run.region(name, "mpi"));
        let threads = [0, 1].map(|_| run.rank("host", 0));
        for round in 0..rounds {
            let at = |microseconds: u64| 1000 * (200 * round + microseconds);
            run.send(0, send, [at(round + 1), at(150)], 1, 8);
            run.receive(1, receive, [at(0), at(160)], 0, 8);
            threads.into_iter().for_each(|thread| run.flush(thread));
        }
        let events = run.finish();
        let outcome = Outcome::of(folder.path()).unwrap();
        let waited = format!("LateSender Recv@1 {}", rounds * (rounds + 1) / 2);
        assert_eq!((outcome.waits(), outcome.analysis.events), (waited, events));
        assert_eq!(outcome.doubts(), [""; 0]);
    }
}
