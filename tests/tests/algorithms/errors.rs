use rocarray::prelude::*;
use rocarray::{Error, Result};
use rocarray_tests::has;

/// Checks the one fault that the next wait reports.
#[track_caller]
fn assert_fault(operation: &str, len: usize, index: i128, line: u32) {
    let reason = format!("index out of bounds: the len is {len} but the index is {index}");
    assert_reason(operation, &reason, line);
}

#[track_caller]
fn assert_reason(operation: &str, reason: &str, line: u32) {
    let error = synchronize().unwrap_err();
    let [fault] = error.faults() else { panic!("not one fault: {error}") };
    assert_eq!((fault.kernel(), fault.reason()), (operation, reason));
    assert_eq!((fault.file(), fault.line()), (file!(), line), "{error}");
}

#[test]
fn a_bad_index_names_the_operation_the_value_and_the_line() -> Result<()> {
    let (mut x, indices) = (RocArray::from(&[1, 2, 3]), RocArray::from(&[2i32, -1, 0]));
    let (gathered, line) = (x.gather(&indices)?, line!());
    assert_fault("gather", 3, -1, line);
    assert_eq!(gathered.to_vec()?.len(), 3);

    let (_, line) = (x.gather_along(0, &RocArray::from(&[3u8]))?, line!());
    assert_fault("gather", 3, 3, line);
    let (_, line) = (x.slice(s![..0])?.gather_axis(0, 0u32)?, line!());
    assert_fault("gather", 0, 0, line);
    let ((), line) = (x.scatter(&RocArray::from(&[1usize << 32]), 9)?, line!());
    assert_fault("scatter", 3, 1 << 32, line);
    let ((), line) = (x.slice_mut(s![..2])?.scatter_add(2u32, 9)?, line!());
    assert_fault("scatter_add", 2, 2, line);
    assert_eq!(x.to_vec()?, [1, 2, 3]);
    Ok(())
}

#[test]
fn each_of_several_indices_is_checked_against_its_own_axis() -> Result<()> {
    let reason = |axis, len, index| {
        format!("index out of bounds on axis {axis}: the len is {len} but the index is {index}")
    };
    // As flat positions, all of these would lie inside the matrix. The longer ones take other kernels.
    for len in [2, 1 << 15] {
        let mut m = RocArray::<i32>::zeros([4, 3])?;
        let (i, mut j) = (RocArray::<i64>::ones(len)?, RocArray::<i64>::zeros(len)?);
        j.set(1, 3)?;
        let (_, line) = (m.gather_nd([&i, &j])?, line!());
        assert_reason("gather", &reason(1, 3, 3), line);
        let ((), line) = (m.scatter_nd([&i, &j], 7)?, line!());
        assert_reason("scatter", &reason(1, 3, 3), line);
        j.set(1, -1)?;
        let ((), line) = (m.scatter_add_nd([&i, &j], 1)?, line!());
        assert_reason("scatter_add", &reason(1, 3, -1), line);
        assert_eq!((m.count()?, m.get([1, 0])?), (1, 6 + len as i32));
        let (_, line) = (m.gather_nd([&j, &i])?, line!());
        assert_reason("gather", &reason(0, 4, -1), line);
    }
    Ok(())
}

#[test]
fn a_large_gather_counts_its_bad_indices() -> Result<()> {
    let mut indices = RocArray::<u32>::zeros(1 << 18)?;
    indices.slice_mut(s![5..;1024])?.assign(u32::MAX)?;
    let error = RocArray::from(&[true]).gather(&indices)?.to_vec().unwrap_err();
    assert_eq!(error.faults()[0].failed_items(), 256, "{error}");
    assert!(error.to_string().contains("the len is 1 but the index is 4294967295"), "{error}");
    Ok(())
}

#[test]
fn large_gathers_and_scatters_of_rows_report_as_small_ones_do() -> Result<()> {
    let (mut x, mut indices) = (RocArray::<f32>::ones([5, 3])?, RocArray::<u32>::zeros(1 << 15)?);
    indices.slice_mut(s![5..;1024])?.assign(5)?;
    let (gathered, line) = (x.gather(&indices)?, line!());
    assert_fault("gather", 5, 5, line);
    let ((), line) = (x.scatter_add(&indices, &gathered)?, line!());
    assert_fault("scatter_add", 5, 5, line);

    x.scatter_add(&indices, 1.0)?;
    let error = std::thread::scope(|scope| scope.spawn(|| x.to_vec().unwrap_err()).join().unwrap());
    assert_eq!(error.faults().last().unwrap().failed_items(), 3 * 32, "{error}");
    assert!(synchronize().is_err());
    Ok(())
}

#[test]
fn a_fault_in_an_operand_names_the_line() -> Result<()> {
    let x = RocArray::from(&[1i32, 0]);
    let (sums, line) = ((6 / &x).cumsum(0)?, line!());
    let error = sums.to_vec().unwrap_err();
    assert_eq!((error.faults()[0].file(), error.faults()[0].line()), (file!(), line));
    Ok(())
}

#[test]
fn shape_errors_name_the_shapes() -> Result<()> {
    let (mut m, line) = (RocArray::<i32>::zeros([2, 3])?, RocArray::<i32>::zeros(4)?);
    let one = line.slice(s![0])?;
    let cases = [
        (m.cumsum(2).err(), "`cumsum`: axis 2 is out of range for shape [2, 3]"),
        (one.cummax(0).err(), "`cummax`: axis 0 is out of range for shape []"),
        (one.sorted().err(), "`sorted` needs an axis, but the shape is []"),
        (one.argsort().err(), "`argsort` needs an axis, but the shape is []"),
        (
            m.sorted_by_key(&line).err(),
            "`sorted_by_key`: the shape is [2, 3] but that of the keys is [4]",
        ),
        (one.gather(&line).err(), "`gather`: axis 0 is out of range for shape []"),
        (
            m.gather_along(1, &line).err(),
            "`gather_along`: shapes [2, 3] and [4] may differ only on axis 1, or where one has length 1",
        ),
        (
            m.masked(line.gt(0)).err(),
            "`masked`: a mask of shape [4] does not match the leading axes of shape [2, 3]",
        ),
        (m.searchsorted(&line).err(), "`searchsorted` searches one axis, but the shape is [2, 3]"),
        (m.scatter(&line, &line).err(), "`scatter`: cannot broadcast shape [4] to [4, 3]"),
        (
            m.gather_nd([&line, &line, &line]).err(),
            "`gather_nd` takes an array of indices for each leading axis, but got 3 for shape [2, 3]",
        ),
        (m.gather_nd([&m, &line]).err(), "`gather_nd`: shapes [2, 3] and [4] do not broadcast"),
        (
            m.linear_recurrence(0, &line).err(),
            "`linear_recurrence`: shapes [4] and [2, 3] do not broadcast",
        ),
        (m.top_k(0, 3).err(), "`top_k`: k is 3, but the axis has only 2 elements"),
        (m.sorted_axis(2).err(), "`sorted_axis`: axis 2 is out of range for shape [2, 3]"),
        (
            m.at(s![.., ..0]).median_axis(LAST).err(),
            "`median_axis` needs elements along [1], but the shape is [2, 0]",
        ),
        (
            m.repeat_by(1, &line).err(),
            "`repeat_by`: counts of shape [4] do not match axis 1 of shape [2, 3]",
        ),
        (
            m.histogram_weighted(2, 0.0..=1.0, &line).err(),
            "`histogram_weighted`: the shape is [2, 3] but that of the weights is [4]",
        ),
    ];
    for (error, text) in cases {
        assert!(matches!(error, Some(Error::Shape { .. })), "{error:?} for {text}");
        assert_eq!(error.unwrap().to_string(), text);
    }
    let huge = RocArray::<u8>::zeros([0, 1 << 62])?.cumsum(0).unwrap_err();
    assert!(huge.to_string().contains("overflows"), "{huge}");
    Ok(())
}

#[test]
fn senseless_counts_and_quantiles_are_refused() {
    let x = RocArray::from(&[1, 2]);
    let cases = [
        (x.repeat_by(0, &RocArray::from(&[3i8, -2])).err(), "`repeat_by`: a count is negative: -2"),
        (x.repeat_by(0, 1u64 << 63).err(), "`repeat_by`: the sum of the counts overflows"),
        (x.quantile(50.0).err(), "`quantile`: q must be from 0 to 1, not 50"),
        (x.quantiles(&[0.5, f64::NAN]).err(), "`quantiles`: q must be from 0 to 1, not NaN"),
    ];
    for (error, text) in cases {
        assert_eq!(error.unwrap().to_string(), text);
    }
}

#[test]
fn senseless_bins_are_refused() -> Result<()> {
    let x = RocArray::from(&[1i16]);
    let refusal = |bins, low, high| x.histogram(bins, low..=high).unwrap_err().to_string();
    assert_eq!(refusal(0, 0.0, 1.0), "`histogram` takes from 1 to 4294967295 bins, not 0");
    assert!(refusal(1 << 32, 0.0, 1.0).ends_with("not 4294967296"));
    assert_eq!(
        refusal(2, 1.0, 0.5),
        "`histogram`: the range 1.0..=0.5 must rise, by a finite amount"
    );
    for (low, high) in [(2.0, 1.0), (f64::NAN, 1.0), (0.0, f64::INFINITY), (f64::MIN, f64::MAX)] {
        assert!(refusal(2, low, high).contains("must rise"));
    }
    assert!(refusal(100, 1.0, 1f64.next_up()).ends_with("is too narrow for 100 bins"));
    Ok(())
}

#[test]
fn operands_stay_on_one_device() -> Result<()> {
    if !has("gpu") {
        return Ok(());
    }
    let mut x = RocArray::from(&[0i32, 1]);
    let host = x.to_device(&Device::cpu())?;
    let errors = [
        x.gather(&host).err(),
        x.scatter(0i32, &host).err(),
        x.masked(host.gt(0)).err(),
        x.searchsorted(&host).err(),
        x.sorted_by_key(&host).err(),
        x.gather_nd([&host]).err(),
        x.isin(&host).err(),
        x.repeat_by(0, &host).err(),
        x.linear_recurrence(0, &host).err(),
        x.histogram_weighted(2, 0.0..=1.0, &host).err(),
    ];
    errors.iter().for_each(|error| {
        assert!(matches!(error, Some(Error::DeviceMismatch { .. })), "{error:?}")
    });
    // Scalars and results go where the array is, not to the current device.
    assert!(host.gather(1i32)?.device().is_cpu() && host.unique()?.device().is_cpu());
    Ok(())
}
