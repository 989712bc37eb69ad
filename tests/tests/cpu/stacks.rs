//! Large local variables work on the CPU, whatever stack the launching thread has.

use rocarray::Result;
use rocarray::prelude::*;

use crate::fault;

const LEN: usize = 30_000;
type Table = [u32; LEN];

#[derive(Clone, Copy, DeviceStruct)]
struct Grids {
    cells: [[[u32; 30]; 30]; 30],
}

#[roc_device]
impl Grids {
    fn first(&self) -> u32 {
        self.cells[0][0][0]
    }
}

#[roc_device]
fn marked(at: usize) -> Table {
    let mut table = [0; LEN];
    table[at] = 1;
    table
}

/// Gives 3, from 1 MiB of variables if `at` is not known.
#[roc_device]
fn three(at: usize) -> u32 {
    let mut all = [0; 3];
    let (mut a, mut b, mut c) = (marked(at), marked(at + 1), marked(at + 2));
    core::mem::swap(&mut a, &mut b);
    c[at] = a[at + 1];
    let pick = |table: Table, i: usize| table[at + i];
    all[0] = pick(b, 0) * pick(c, 0);
    all[1] = Some(a).map_or(0, |table| table[at + 1]);
    for value in c {
        all[2] += value;
    }
    all[0] + all[1] + all[2] / 2
}

#[roc_kernel]
fn plain(y: &mut [u32]) {
    let i = global_id().x;
    y[i] = three(y[i] as usize);
}

#[roc_kernel]
fn in_step(y: &mut [u32]) {
    let at = y[global_id().x] as usize;
    let (a, b, c, d) = ([1u32; LEN], marked(at), marked(at), marked(at));
    let (e, f, g, h) = (marked(at), marked(at), marked(at), marked(at));
    barrier();
    let product = a[at] * b[at] * c[at] * d[at] * e[at] * f[at] * g[at] * h[at];
    y[global_id().x] = product * three(at);
}

/// It has no variable, but the CPU copies the elements.
#[roc_kernel]
fn from_memory(grids: &mut [Grids], y: &mut [u32]) {
    grids.swap(0, 1);
    y[0] = grids[0].first() + grids[1].first() + 3;
}

#[test]
fn large_variables_need_no_room_on_the_threads_stack() -> Result<()> {
    let mut grids = Device::cpu().scope(|| RocArray::<Grids>::zeros(2))?;
    let mut run = || {
        let zeros = |len: usize| RocArray::<u32>::zeros(len);
        let (mut a, mut b, mut c) = (zeros(40)?, zeros(6)?, zeros(1)?);
        plain(&mut a).launch(40)?;
        in_step(&mut b).launch(Grid::groups(2).of(3))?;
        from_memory(&mut grids, &mut c).launch(1)?;
        let d = zeros(3)?.map(roc_fn!(|x: u32| three(x as usize))).eval()?;
        for y in [a, b, c, d] {
            assert_eq!(y.to_vec()?, vec![3; y.len()]);
        }
        let mut beyond = RocArray::from_slice(&[LEN as u32])?;
        rocarray::with_cpu_checks(|| plain(&mut beyond).launch(1))?;
        assert!(fault().reason().contains("the len is 30000"));
        Ok(())
    };
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(96 << 10);
        thread.spawn_scoped(scope, || Device::cpu().scope(&mut run)).unwrap().join().unwrap()
    })
}

#[cfg(target_os = "linux")]
#[test]
fn stacks_that_the_system_refuses_are_a_fault_that_gives_their_size() {
    rocarray_tests::alone(|| {
        let mut y = Device::cpu().scope(|| RocArray::<u32>::zeros(256)).unwrap();
        in_step(&mut y).launch(Grid::groups(1).of(1)).unwrap();
        let pages = std::fs::read_to_string("/proc/self/statm").unwrap();
        let pages: u64 = pages.split(' ').next().unwrap().parse().unwrap();
        // SAFETY: neither call keeps a pointer.
        unsafe {
            let bytes = pages * libc::sysconf(libc::_SC_PAGESIZE) as u64 + (256 << 20);
            libc::setrlimit(libc::RLIMIT_AS, &libc::rlimit { rlim_cur: bytes, rlim_max: bytes });
        }
        in_step(&mut y).launch(Grid::groups(1).of(256)).unwrap();
        let fault = fault();
        assert!(fault.reason().contains("MiB for each work-item"), "{fault}");
    });
}
