//! rocFFT, by the definition of the transform.

use std::f64::consts::TAU;
use std::ffi::{c_int, c_void};
use std::slice;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use hip_sys::math::rocfft::*;

use crate::handles::Handles;
use crate::hip::{self, Stream};
use crate::matrix::{Matrix, Type, Workspace};
use crate::status::{Result, give, refuse_if, require};
use crate::{C, lock};

static READY: AtomicBool = AtomicBool::new(false);
static DESCRIPTIONS: Handles<Mutex<Option<[Side; 2]>>> = Handles::new("rocFFT description");
static PLANS: Handles<Plan> = Handles::new("rocFFT plan");
static INFOS: Handles<Mutex<Info>> = Handles::new("rocFFT execution info");

/// Where the input or the output lies. Axes are listed innermost first.
#[derive(Clone, PartialEq)]
struct Side {
    array_type: c_int,
    strides: Vec<usize>,
    distance: usize,
}

struct Plan {
    device: c_int,
    in_place: bool,
    inverse: bool,
    complex: Type,
    lengths: Vec<usize>,
    batch: usize,
    sides: [Side; 2],
}

#[derive(Clone, Default)]
struct Info {
    /// The stream's address, or 0.
    stream: usize,
    work: Option<Workspace>,
}

impl Plan {
    /// The real library needs none for its simplest transforms.
    fn work_bytes(&self) -> usize {
        let len: usize = self.lengths.iter().product();
        if len.is_power_of_two() && self.lengths.len() == 1 { 0 } else { 16 * len }
    }

    /// Whether a side has this index. A Hermitian one has only half of the innermost axis.
    fn stores(&self, side: &Side, index: &[usize]) -> bool {
        side.array_type != rocfft_array_type_hermitian_interleaved
            || index[0] <= self.lengths[0] / 2
    }

    fn indices(&self) -> Vec<Vec<usize>> {
        let digit =
            |rest: &mut usize, len: &usize| Some(std::mem::replace(rest, *rest / len) % len);
        (0..self.lengths.iter().product())
            .map(|flat| self.lengths.iter().scan(flat, digit).collect())
            .collect()
    }

    fn array(&self, side: &Side, start: *mut c_void) -> Result<Matrix> {
        let stored = self.indices().into_iter().filter(|index| self.stores(side, index));
        let last = stored.map(|index| side.position(self.batch - 1, &index)).max().unwrap_or(0);
        let real = side.array_type == rocfft_array_type_real;
        Matrix::vector(if real { self.complex.real() } else { self.complex }, start, last + 1)
    }

    fn run(&self, stream: Stream, input: Matrix, output: Matrix) -> Result {
        let ([from, to], indices) = (&self.sides, self.indices());
        let (source, mut result) = (input.load_flat(stream)?, output.load_flat(stream)?);
        for member in 0..self.batch {
            let element = |index: &Vec<usize>| {
                if self.stores(from, index) {
                    return source[from.position(member, index)];
                }
                let mirror: Vec<_> =
                    index.iter().zip(&self.lengths).map(|(i, len)| (len - i) % len).collect();
                source[from.position(member, &mirror)].conj()
            };
            let (mut data, mut stride): (Vec<_>, _) = (indices.iter().map(element).collect(), 1);
            for &len in &self.lengths {
                let turn = if self.inverse { TAU } else { -TAU } / len as f64;
                let roots: Vec<_> = (0..len).map(|power| C::cis(turn * power as f64)).collect();
                let sum = |at: usize| {
                    let k = at / stride % len;
                    (0..len).map(|j| data[at - k * stride + j * stride] * roots[j * k % len]).sum()
                };
                data = (0..data.len()).map(sum).collect();
                stride *= len;
            }
            for (index, value) in
                indices.iter().zip(data).filter(|(index, _)| self.stores(to, index))
            {
                // The result for an input that is not Hermitian is undefined, so it is made wrong.
                let real = to.array_type == rocfft_array_type_real;
                result[to.position(member, index)] = if real { value + value.im } else { value };
            }
        }
        if !self.in_place {
            input.spoil(stream)?;
        }
        output.store(stream, &vec![result])
    }
}

impl Side {
    fn position(&self, member: usize, index: &[usize]) -> usize {
        member * self.distance
            + index.iter().zip(&self.strides).map(|(i, stride)| i * stride).sum::<usize>()
    }
}

export! { Rocfft;
    fn rocfft_setup() {
        require(!READY.swap(true, Relaxed), rocfft_status_failure)
    }

    fn rocfft_plan_description_create(description: *mut rocfft_plan_description) {
        give(description, DESCRIPTIONS.insert(Mutex::new(None)))
    }

    fn rocfft_plan_description_destroy(description: rocfft_plan_description) {
        DESCRIPTIONS.remove(description).map(drop)
    }

    fn rocfft_plan_description_set_data_layout(
        description: rocfft_plan_description, in_type: c_int, out_type: c_int,
        in_offsets: *const usize, out_offsets: *const usize,
        in_rank: usize, in_strides: *const usize, in_distance: usize,
        out_rank: usize, out_strides: *const usize, out_distance: usize,
    ) {
        require(in_offsets.is_null() && out_offsets.is_null(), rocfft_status_invalid_offset)?;
        let sides = [(in_type, in_rank, in_strides, in_distance), (out_type, out_rank, out_strides, out_distance)];
        *lock(&*DESCRIPTIONS.get(description)?) = Some(sides.map(|(array_type, rank, strides, distance)| {
            Side { array_type, strides: slice::from_raw_parts(strides, rank).to_vec(), distance }
        }));
        Ok(())
    }

    fn rocfft_plan_create(
        plan: *mut rocfft_plan, placement: c_int, transform: c_int, precision: c_int,
        rank: usize, lengths: *const usize, batch: usize, description: rocfft_plan_description,
    ) {
        let sides = lock(&*DESCRIPTIONS.get(description)?).clone().filter(|_| READY.load(Relaxed));
        let (sides, lengths) = (sides.ok_or(rocfft_status_failure)?, slice::from_raw_parts(lengths, rank).to_vec());
        require((1..=3).contains(&rank) && !lengths.contains(&0) && batch > 0, rocfft_status_invalid_dimensions)?;
        let (real, half) = (rocfft_array_type_real, rocfft_array_type_hermitian_interleaved);
        let types = match transform {
            rocfft_transform_type_real_forward => [real, half],
            rocfft_transform_type_real_inverse => [half, real],
            _ => [rocfft_array_type_complex_interleaved; 2],
        };
        require(sides.each_ref().map(|side| side.array_type) == types, rocfft_status_invalid_array_type)?;
        let in_place = placement == rocfft_placement_inplace;
        let ranked = sides.iter().all(|side| side.strides.len() == rank);
        require(ranked && (!in_place || sides[0] == sides[1]), rocfft_status_invalid_strides)?;
        refuse_if(rank > 1 && types.contains(&real), "a real transform over several axes may take a complex plan's twiddle table")?;
        let interleaved = |side: &Side| batch > 1 && side.strides.iter().any(|&stride| stride > side.distance);
        refuse_if(sides.iter().any(interleaved), "an interleaved batch faults if a length has a large prime factor")?;
        let inverse = [rocfft_transform_type_complex_inverse, rocfft_transform_type_real_inverse].contains(&transform);
        let complex = if precision == rocfft_precision_double { Type::C64 } else { Type::C32 };
        give(plan, PLANS.insert(Plan { device: hip::current_device()?, in_place, inverse, complex, lengths, batch, sides }))
    }

    fn rocfft_plan_destroy(plan: rocfft_plan) {
        PLANS.remove(plan).map(drop)
    }

    fn rocfft_plan_get_work_buffer_size(plan: rocfft_plan, bytes: *mut usize) {
        give(bytes, PLANS.get(plan)?.work_bytes())
    }

    fn rocfft_execution_info_create(info: *mut rocfft_execution_info) {
        give(info, INFOS.insert(Mutex::default()))
    }

    fn rocfft_execution_info_destroy(info: rocfft_execution_info) {
        INFOS.remove(info).map(drop)
    }

    fn rocfft_execution_info_set_stream(info: rocfft_execution_info, stream: *mut c_void) {
        lock(&*INFOS.get(info)?).stream = stream.expose_provenance();
        Ok(())
    }

    fn rocfft_execution_info_set_work_buffer(info: rocfft_execution_info, start: *mut c_void, bytes: usize) {
        require(!start.is_null(), rocfft_status_invalid_work_buffer)?;
        lock(&*INFOS.get(info)?).work = Some(Workspace::new(start, bytes)?);
        Ok(())
    }

    fn rocfft_execute(
        plan: rocfft_plan, inputs: *mut *mut c_void, outputs: *mut *mut c_void, info: rocfft_execution_info,
    ) {
        let (plan, Info { stream, work }) = (PLANS.get(plan)?, lock(&*INFOS.get(info)?).clone());
        let stream = Stream::for_work(stream, plan.device)?;
        require(work.map_or(0, |work| work.bytes) >= plan.work_bytes(), rocfft_status_invalid_work_buffer)?;
        let input = plan.array(&plan.sides[0], *inputs)?;
        let output = if plan.in_place { input } else { plan.array(&plan.sides[1], *outputs)? };
        work.map_or(Ok(()), |work| work.spoil(stream, plan.work_bytes()))?;
        plan.run(stream, input, output)
    }
}
