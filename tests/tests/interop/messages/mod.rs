//! Arrays between a few ranks. Each test starts itself again under `mpirun`.

mod grid;
mod requests;
#[expect(dead_code, reason = "only its gate is needed")]
#[path = "../../runtime/support.rs"]
mod support;

use std::process::{self, Command, Stdio};
use std::{env, fs, panic, thread};

use rocarray::Result;
use rocarray::interop::{ArrayCommunicator, Reduction, mpi};
use rocarray::prelude::*;
use rocarray_tests::{TempDir, on_emulator, require};

const IN_JOB: &str = "ROCARRAY_TEST_RANK";

/// Variables for the ranks of one job.
type Job<'a> = &'a [(&'a str, &'a str)];

const AWARE: &str = "ROCARRAY_MPI_GPU_AWARE";
const LARGE_BAR: &str = "AMD_CARD_LARGE_BAR";

/// Runs `body` on each rank with the rank's number. On the emulated card it runs twice: through
/// pinned memory, and directly. The MPI library there knows no GPU, so for the second run the card
/// maps its memory into the host's address space, as one with a large BAR does.
fn on_ranks(count: usize, body: impl FnOnce(&mut ArrayCommunicator, i32) -> Result<()>) {
    let emulated: [Job; 2] = [&[(AWARE, "0")], &[(AWARE, "1"), (LARGE_BAR, "1")]];
    in_jobs(count, if on_emulator() { &emulated } else { &[&[(AWARE, "")]] }, body);
}

/// Runs `body` on `count` ranks, once for each job.
fn in_jobs(
    count: usize,
    jobs: &[Job],
    body: impl FnOnce(&mut ArrayCommunicator, i32) -> Result<()>,
) {
    if env::var_os(IN_JOB).is_some() {
        // A rank that unwound would wait for the others in `MPI_Finalize`.
        panic::set_hook(Box::new(|failure| {
            eprintln!("{failure}");
            process::exit(1)
        }));
        let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
        let mut ranks = ArrayCommunicator::new(&universe.world()).unwrap();
        let me = ranks.rank();
        body(&mut ranks, me).unwrap();
        drop(universe);
        let error = ranks.broadcast(&mut RocArray::from(&[0]), 0).unwrap_err();
        return assert!(error.to_string().starts_with("MPI has been finalized"));
    }
    for job in jobs {
        let output = Command::new("mpirun")
            .args(["-n", &count.to_string()])
            .arg(env::current_exe().unwrap())
            .args([thread::current().name().unwrap(), "--exact", "--nocapture"])
            .envs([(IN_JOB, "1"), ("MPIEXEC_TIMEOUT", "300")])
            .envs(job.iter().copied())
            .env("OMPI_MCA_rmaps_base_oversubscribe", "1")
            .env("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe")
            .stdin(Stdio::null())
            .output()
            .expect("mpirun is installed");
        let text = [output.stdout, output.stderr].concat();
        let text = String::from_utf8_lossy(&text);
        assert!(output.status.success() && text.matches("1 passed").count() == count, "{text}");
    }
}

#[track_caller]
fn refused<T>(result: Result<T>, expected: &str) {
    let error = result.map(drop).unwrap_err().to_string();
    assert!(error.contains(expected), "{error}");
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
struct Particle {
    alive: bool,
    mass: f64,
}

#[roc_kernel]
fn stamp(value: i32, x: &mut [i32]) {
    x[global_id().x] = value;
}

#[test]
fn tagged_elements_pass_between_different_devices() {
    on_ranks(3, |ranks, me| {
        let device = if me == 1 { Device::cpu() } else { Device::current()? };
        let of = |rank: i32| [(None, 1u8, Some(rank)), (Some(rank == 1), 2, None)];
        let (next, previous) = ((me + 1) % 3, (me + 2) % 3);
        let mut own = RocArray::from(of(me)).to_device(&device)?;
        let mut got = own.clone();
        ranks.exchange(&own, Some(next), &mut got, Some(previous))?;
        assert_eq!((got.to_vec()?, own.to_vec()?), (of(previous).into(), of(me).into()));
        ranks.broadcast(&mut own, 1)?;
        assert_eq!(own.to_vec()?, of(1));
        Ok(())
    });
}

#[test]
fn arrays_and_views_pass_between_ranks() {
    on_ranks(3, |ranks, me| {
        let (next, previous) = ((me + 1) % 3, (me + 2) % 3);
        // Each round sends what a kernel has only just been asked to write, from reused memory.
        let (mut own, mut got) = (RocArray::zeros(100_000)?, RocArray::zeros(100_000)?);
        for round in 0..5 {
            stamp(10 * round + me, &mut own).launch(100_000)?;
            ranks.exchange(&own, Some(next), &mut got, Some(previous))?;
            assert!(got.to_vec()? == [10 * round + previous; 100_000]);
        }

        // Columns of one matrix, along a chain with two ends.
        let mut m = RocArray::from(&[me, -1, 10 + me, -1]).reshape([2, 2])?;
        let (left, mut right) = m.split_at_mut(1, 1)?;
        ranks.exchange(
            &left,
            (me < 2).then_some(next),
            &mut right,
            (me > 0).then_some(previous),
        )?;
        let halo = if me == 0 { [-1, -1] } else { [previous, 10 + previous] };
        assert_eq!(m.to_vec()?, [me, halo[0], 10 + me, halo[1]]);

        let particle = Particle { alive: true, mass: 2.5 };
        let (mut particles, mut none) =
            (RocArray::<Particle>::zeros(3)?, RocArray::<u8>::zeros(0)?);
        if me == 0 {
            ranks.send(&none, 2).and(ranks.send(&RocArray::from(&[particle; 2]), 2))?;
        } else if me == 2 {
            ranks
                .receive(&mut none, 0)
                .and(ranks.receive(&mut particles.slice_mut(s![1..])?, 0))?;
            assert_eq!(
                particles.to_vec()?,
                [Particle { alive: false, mass: 0.0 }, particle, particle]
            );
        }
        ranks.exchange(&own, Some(me), &mut got, Some(me))?;
        assert_eq!(got.get(99_999)?, 40 + me);
        Ok(())
    });
}

#[test]
fn a_marked_array_is_not_sent_and_a_message_clears_marks() {
    on_ranks(3, |ranks, me| {
        let elsewhere = |work: fn() -> Result<RocArray<i32>>| thread::spawn(work).join().unwrap();
        let spoiled = || {
            let mut x = RocArray::zeros(2)?;
            stamp(1, &mut x).launch(3)?;
            assert!(synchronize().is_err());
            (&x + 1).eval()
        };
        let (next, previous) = ((me + 1) % 3, (me + 2) % 3);
        let own = if me == 0 { elsewhere(spoiled)? } else { RocArray::from(&[me; 2]) };
        let mut got = elsewhere(spoiled)?;
        let passed =
            ranks.exchange(&own, Some(next), &mut got.slice_mut(s![..;-1])?, Some(previous));
        match me {
            0 => assert_eq!(passed.unwrap_err().faults().len(), 1),
            1 => refused(passed, "rank 0 failed to send"),
            _ => passed?,
        }
        assert_eq!(got.to_vec().ok(), (me != 1).then(|| vec![previous; 2]));

        let mut got = elsewhere(spoiled)?;
        ranks.exchange(&RocArray::from(&[me; 2]), Some(next), &mut got, Some(previous))?;
        assert_eq!(got.to_vec()?, [previous; 2]);
        Ok(())
    });
}

#[test]
fn collectives_give_every_rank_the_result() {
    on_ranks(3, |ranks, me| {
        use Reduction::*;
        for (reduction, expected) in
            [(Sum, [9, -3]), (Product, [24, 0]), (Min, [2, -2]), (Max, [4, 0])]
        {
            let mut m = RocArray::from(&[me + 2, 7, -me, 7]).reshape([2, 2])?;
            ranks.all_reduce(&mut m.slice_mut(s![.., 0])?, reduction)?;
            assert_eq!(m.to_vec()?, [expected[0], 7, expected[1], 7]);
        }
        let mut z = RocArray::from(&[Complex::new(0.0, f64::from(me + 1))]);
        ranks.all_reduce(&mut z, Product)?;
        assert_eq!(z.item()?, Complex::new(0.0, -6.0));
        for (reduction, expected) in [(Min, [true, false, false]), (Max, [true, true, false])] {
            let mut votes = RocArray::from(&[true, me == 1, false]);
            ranks.all_reduce(&mut votes, reduction)?;
            assert_eq!(votes.to_vec()?, expected);
        }
        let mut m = RocArray::from(&[me, 10 + me, 20 + me, 30 + me]).reshape([2, 2])?;
        if me == 2 { ranks.broadcast(&mut m, 1) } else { ranks.broadcast(&mut m.t_mut(), 1) }?;
        assert_eq!(m.to_vec()?, if me == 2 { [1, 21, 11, 31] } else { [1, 11, 21, 31] });
        Ok(())
    });
}

/// This is the position of a ROCm build of Open MPI 5.0: it claims device memory, and its reductions
/// run on a CPU that cannot address that.
#[test]
fn reductions_never_give_mpi_amd_memory() {
    require!("emulator");
    in_jobs(3, &[&[(AWARE, "1"), (LARGE_BAR, "0")]], |ranks, me| {
        let mut x = RocArray::from(&[me; 100]);
        assert!(ranks.is_direct(x.device()));
        ranks.all_reduce(&mut x, Reduction::Sum)?;
        assert_eq!(x.to_vec()?, [3; 100]);
        Ok(())
    });
}

/// Makes the MPI library look like a Cray MPICH that takes HIP's memory.
const CRAY: &str = r#"
#include <cstdio>
extern "C" int MPI_Get_library_version(char* text, int* len) {
    *len = std::sprintf(text, "MPI VERSION    : CRAY MPICH version 8.1.28.2 (ANL base 3.4a2)");
    return 0;
}
extern "C" int MPIX_GPU_query_support(int kind, int* supported) {
    *supported = kind == 2;
    return 0;
}
"#;

#[test]
fn cray_mpich_gets_device_memory_once_the_job_turns_that_on() {
    require!("emulator", "cxx");
    const ENABLED: &str = "MPICH_GPU_SUPPORT_ENABLED";
    let folder = env::var_os(IN_JOB).is_none().then(TempDir::new);
    let mut preload = env::var("LD_PRELOAD").unwrap_or_default();
    if let Some(folder) = &folder {
        let [source, library] = ["cray.cpp", "cray.so"].map(|name| folder.path().join(name));
        fs::write(&source, CRAY).unwrap();
        let mut compile = Command::new("g++");
        compile.args(["-shared", "-fPIC", "-o"]).args([&library, &source]).env_remove("LD_PRELOAD");
        assert!(compile.status().unwrap().success());
        preload = format!("{preload}:{}", library.display());
    }
    let job = |enabled| [(AWARE, ""), ("LD_PRELOAD", &preload[..]), (ENABLED, enabled)];
    in_jobs(3, &[&job("0"), &job("1")], |ranks, _| {
        assert_eq!(ranks.is_direct(&Device::current()?), env::var(ENABLED).unwrap() == "1");
        Ok(())
    });
}

#[test]
fn arrays_longer_than_one_piece_arrive_whole() {
    on_ranks(3, |ranks, me| {
        let len = (1 << 23) + 3;
        let marks = [0, len - 4, len - 3, len - 1];
        let read =
            |x: &RocArray<u64>| marks.iter().map(|&at| x.get(at)).collect::<Result<Vec<_>>>();
        let (mut x, mut y) = (RocArray::zeros(len)?, RocArray::zeros(len)?);
        (1..).zip(marks).try_for_each(|(mark, at)| x.set(at, mark << me))?;
        let (next, previous) = (Some((me + 1) % 3), Some((me + 2) % 3));
        refused(
            ranks.exchange(&x, next, &mut y.slice_mut(s![1..])?, previous),
            "sent 8388611 elements",
        );
        ranks.exchange(&x, next, &mut y, previous)?;
        ranks.broadcast(&mut y, 2)?;
        ranks.all_reduce(&mut x, Reduction::Sum)?;
        assert_eq!([read(&x)?, read(&y)?], [[7, 14, 21, 28], [2, 4, 6, 8]]);
        Ok(())
    });
}

#[test]
fn mistakes_are_errors_and_the_ranks_stay_in_step() {
    on_ranks(3, |ranks, me| {
        let mut x = RocArray::from(&[me; 4]);
        refused(ranks.send(&x, 3), "rank 3 is not in 0..3");
        refused(ranks.receive(&mut x, -1), "rank -1 is not in 0..3");
        refused(ranks.send(&x, me), "would wait for itself");
        if me == 0 {
            ranks.send(&RocArray::from(&[9; 5]), 1)?;
            ranks.send(&RocArray::from(&[9f32; 4]), 1)?;
            let mut spoiled = RocArray::zeros(4)?;
            stamp(9, &mut spoiled).launch(5)?;
            refused(ranks.send(&spoiled, 1), "index out of bounds");
        } else if me == 1 {
            refused(ranks.receive(&mut x, 0), "rank 0 sent 5 elements, but shape [4] has 4");
            refused(ranks.receive(&mut x, 0), "rank 0 sent elements of another type");
            refused(ranks.receive(&mut x, 0), "rank 0 failed to send its array");
        }

        let (sum, mut floats) = (Reduction::Sum, RocArray::<f32>::zeros(4)?);
        refused(ranks.all_reduce(&mut x.slice_mut(s![me..])?, sum), "from 2 to 4 elements");
        refused(
            ranks.all_reduce(&mut x, [sum, sum, Reduction::Max][me as usize]),
            "different things",
        );
        refused(ranks.broadcast(&mut x, me), "different things");
        refused(ranks.broadcast(&mut x, 5), "rank 5 is not in 0..3");
        let mixed =
            if me == 0 { ranks.broadcast(&mut floats, 0) } else { ranks.broadcast(&mut x, 0) };
        refused(mixed, "element types differ");
        refused(ranks.all_reduce(&mut RocArray::from(&[f16::ONE]), sum), "no `Sum` of `f16`");
        let mut y = RocArray::zeros(4)?;
        stamp(9, &mut y).launch(if me == 1 { 5 } else { 4 })?;
        refused(ranks.all_reduce(&mut y, sum), if me == 1 { "out of bounds" } else { "on rank 1" });

        assert_eq!(x.to_vec()?, [me; 4]);
        ranks.exchange(&x, Some((me + 1) % 3), &mut y, Some((me + 2) % 3))?;
        ranks.all_reduce(&mut y, sum)?;
        assert_eq!(y.to_vec()?, [3; 4]);
        Ok(())
    });
}
