use rocarray::prelude::*;
use rocarray::{Error, Result};
use rocarray_tests::has;

/// Checks the one fault that the next wait reports.
#[track_caller]
fn assert_fault(operation: &str, len: usize, index: i128, line: u32) {
    let error = synchronize().unwrap_err();
    let [fault] = error.faults() else { panic!("not one fault: {error}") };
    let reason = format!("index out of bounds: the len is {len} but the index is {index}");
    assert_eq!((fault.kernel(), fault.reason()), (operation, &*reason));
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
            "`gather_along`: shapes [2, 3] and [4] may differ only on axis 1",
        ),
        (
            m.masked(line.gt(0)).err(),
            "`masked`: a mask of shape [4] does not match the leading axes of shape [2, 3]",
        ),
        (m.searchsorted(&line).err(), "`searchsorted` searches one axis, but the shape is [2, 3]"),
        (m.scatter(&line, &line).err(), "`scatter`: cannot broadcast shape [4] to [4, 3]"),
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
    ];
    errors.iter().for_each(|error| {
        assert!(matches!(error, Some(Error::DeviceMismatch { .. })), "{error:?}")
    });
    // Scalars and results go where the array is, not to the current device.
    assert!(host.gather(1i32)?.device().is_cpu() && host.unique()?.device().is_cpu());
    Ok(())
}
