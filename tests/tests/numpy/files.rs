//! NumPy and the `safetensors` package write what we read, and read what we write.

use std::path::PathBuf;

use rocarray::interop::{Archive, ArchiveWriter};
use rocarray_tests::TempDir;

use crate::harness::*;

/// Makes a folder, in which Python's `path(name)` is the same file as [`Folder::path`].
struct Folder(TempDir);

impl Folder {
    fn new(np: &Numpy) -> Self {
        let folder = TempDir::new();
        np.run(&format!("path = lambda name: {:?} + '/' + name", folder.path()));
        Self(folder)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }
}

/// Gives `x` the size of `T`, since the harness sends `f16` as `float32`.
fn narrow<T>(np: &Numpy) {
    np.run(&format!("x = x.astype(x.dtype.kind + '{}')", size_of::<T>()));
}

fn npz_files<T: Sample>() -> Result<()> {
    let x = Inputs::new(1).extreme::<T>([3, 4, 5]);
    let np = numpy!(x);
    let folder = Folder::new(&np);
    narrow::<T>(&np);
    np.run(
        "arrays = dict(plain=x, scalar=x[1, 2, 3], empty=x[:, :0], fortran=np.asfortranarray(x))
arrays['swapped'] = x.astype(x.dtype.newbyteorder())
np.savez(path('stored.npz'), **arrays)
np.savez_compressed(path('deflated.npz'), **arrays)",
    );
    for name in ["stored.npz", "deflated.npz"] {
        let file = Archive::open_npz(folder.path(name))?;
        assert_eq!(file.names(), ["plain", "scalar", "empty", "fortran", "swapped"]);
        for name in file.names() {
            np.exact(file.load::<T>(name), &format!("arrays['{name}']"));
        }
    }
    let mut writer = ArchiveWriter::new();
    writer
        .add("plain", &x)
        .add("scalar", x.slice(s![1, 2, 3])?)
        .add("empty", x.slice(s![.., ..0])?);
    writer.save_npz(folder.path("stored.npz"))?;
    writer.save_npz_compressed(folder.path("deflated.npz"))?;
    np.run(
        "same = lambda a, b: (a.dtype, a.shape, a.tobytes()) == (b.dtype, b.shape, b.tobytes())",
    );
    for name in ["stored.npz", "deflated.npz"] {
        np.run(&format!("ours = np.load(path('{name}'))"));
        np.holds("ours.files == ['plain', 'scalar', 'empty']");
        np.holds("[same(ours[name], arrays[name]) for name in ours]");
    }
    Ok(())
}
for_types!(npz_files: bool, i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64, c32, c64);

fn safetensors_files<T: Sample>() -> Result<()> {
    let x = Inputs::new(2).extreme::<T>([3, 5]);
    let np = numpy!(x);
    let folder = Folder::new(&np);
    narrow::<T>(&np);
    np.run(
        "import safetensors.numpy
arrays = dict(odd=np.ones(3, 'u1'), plain=x, scalar=np.array(x[1, 2]), empty=x[:0])
safetensors.numpy.save_file(arrays, path('theirs'), metadata={'format': 'pt', 'note': 'π \"'})",
    );
    let file = Archive::open_safetensors(folder.path("theirs"))?;
    assert_eq!((file.names().len(), &*file.metadata()["note"]), (4, "π \""));
    for name in ["plain", "scalar", "empty"] {
        np.exact(file.load::<T>(name), &format!("arrays['{name}']"));
    }
    let mut writer = ArchiveWriter::new();
    writer.add("odd", file.load::<u8>("odd")?).add("plain", &x).add_metadata("note", "π \"");
    writer.add("scalar", x.slice(s![1, 2])?).add("empty", x.slice(s![..0])?);
    writer.save_safetensors(folder.path("ours"))?;
    np.run("ours = safetensors.numpy.load_file(path('ours'))");
    np.run("facts = lambda all: {k: (a.dtype, a.shape, a.tobytes()) for k, a in all.items()}");
    np.holds("facts(ours) == facts(arrays)");
    np.holds("safetensors.safe_open(path('ours'), 'np').metadata() == {'note': 'π \"'}");
    Ok(())
}
for_types!(safetensors_files: bool, i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64, c32);

/// NumPy has no `bf16`, so this goes through the calls that the package makes for PyTorch.
#[test]
fn bf16_in_safetensors() -> Result<()> {
    let x = specials::<bf16>();
    let np = numpy!(x);
    let folder = Folder::new(&np);
    ArchiveWriter::new().add("x", &x).save_safetensors(folder.path("ours"))?;
    np.run(
        "import safetensors
bits = (x.view('u4') >> 16).astype('<u2')
[(name, ours)] = safetensors.deserialize(open(path('ours'), 'rb').read())
spec = safetensors.TensorSpec(dtype='bfloat16', shape=x.shape, data_ptr=bits.ctypes.data, data_len=bits.nbytes)
safetensors.serialize_file({'x': spec}, path('theirs'))",
    );
    np.holds("(name, ours['dtype'], bytes(ours['data'])) == ('x', 'BF16', bits.tobytes())");
    np.exact(Archive::open_safetensors(folder.path("theirs"))?.load::<bf16>("x"), "x");
    Ok(())
}

#[test]
fn names_stay_text() -> Result<()> {
    let np = numpy!();
    let folder = Folder::new(&np);
    let names = ["", "../up", "/root", "a/b/", "c\\d", "x.npy", "größe 温度", "'\"\n"];
    np.run(&format!("names = {names:?}"));
    np.run("np.savez(path('theirs'), **{name: np.int32(i) for i, name in enumerate(names)})");
    let (file, mut writer) = (Archive::open_npz(folder.path("theirs.npz"))?, ArchiveWriter::new());
    assert_eq!(file.names(), names);
    for name in names {
        writer.add(name, file.load::<i32>(name)?);
    }
    writer.save_npz(folder.path("ours.npz"))?;
    writer.save_safetensors(folder.path("ours"))?;
    np.run("import os, safetensors.numpy\nwant = {name: i for i, name in enumerate(names)}");
    np.holds(
        "dict(np.load(path('ours.npz'))) == want == safetensors.numpy.load_file(path('ours'))",
    );
    np.holds("len(os.listdir(path(''))) == 3");
    Ok(())
}

#[test]
fn arrays_that_cannot_be_loaded_are_listed_and_spare_the_others() -> Result<()> {
    let np = numpy!();
    let folder = Folder::new(&np);
    // Without `seek`, each member's sizes come after its data.
    np.run(
        "import io
class Pipe(io.FileIO):
    seekable = lambda self: False
    def seek(self, *to): raise OSError
with Pipe(path('mixed.npz'), 'w') as pipe:
    np.savez_compressed(pipe, np.arange(3), title='a mesh', options={}, day=np.datetime64('2020'))",
    );
    let file = Archive::open_npz(folder.path("mixed.npz"))?;
    let types = file.names().iter().map(|name| Ok(file.info(name)?.type_name()));
    assert_eq!(types.collect::<Result<Vec<_>>>()?, ["<U6", "|O", "<M8[Y]", "i64"]);
    let error = file.load::<u8>("options").unwrap_err().to_string();
    assert!(
        error.ends_with("array \"options\": it holds `|O`, which no array can hold"),
        "{error}"
    );
    np.exact(file.load::<i64>("arr_0"), "np.arange(3)");
    Ok(())
}

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
struct Tag(u8, u16);

#[derive(Clone, Copy, Debug, PartialEq, DeviceStruct)]
struct Particle {
    is_alive: bool,
    größe: f64,
    r#type: i16,
    spin: [[f32; 3]; 2],
    tags: [Tag; 2],
    wave: Complex<f32>,
}

fn particle(i: u8) -> Particle {
    let x = f32::from(i);
    Particle {
        is_alive: i % 2 == 1,
        größe: f64::from(i) / 3.0,
        r#type: -300 * i16::from(i),
        spin: [[x, 1.0, 2.0], [3.0, 4.0, -x]],
        tags: [Tag(i, 256), Tag(7, i.into())],
        wave: Complex::new(x, 0.5),
    }
}

#[test]
fn structs_are_structured_types() -> Result<()> {
    let np = numpy!();
    let folder = Folder::new(&np);
    let particles = RocArray::from(Vec::from_iter((0..6).map(particle))).reshape([2, 3])?;
    particles.save_npy(folder.path("ours.npy"))?;
    np.run(
        "fields = [('is_alive', '?'), ('größe', 'f8'), ('type', 'i2'), ('spin', 'f4', (2, 3)),
    ('tags', [('f0', 'u1'), ('f1', 'u2')], 2), ('wave', 'c8')]
rows = [(i % 2, i / 3, -300 * i, [[i, 1, 2], [3, 4, -float(i)]], [(i, 256), (7, i)], i + 0.5j) for i in range(6)]
packed = np.array(rows, fields).reshape(2, 3)
def converted(dtype):
    noisy = np.full(6 * dtype.itemsize, 0xa5, 'u1').view(dtype).reshape(2, 3)
    for name in packed.dtype.names:
        noisy[name] = packed[name]
    return noisy
aligned = converted(np.dtype(fields, align=True))
aligned['is_alive'].view('u1')[...] *= 255
titled = [(('A title', 'is_alive'), '?')] + fields[1:]
np.savez(path('theirs'), packed, aligned, aligned.T.copy().T, converted(np.dtype(fields[::-1])),
    converted(packed.dtype.newbyteorder()), converted(np.dtype(titled)))
ours = np.load(path('ours.npy'))",
    );
    np.holds(
        "(ours.dtype, ours.shape, ours.tobytes()) == (packed.dtype, (2, 3), packed.tobytes())",
    );
    let file = Archive::open_npz(folder.path("theirs.npz"))?;
    assert_eq!(file.names().len(), 6);
    for name in file.names() {
        let theirs = file.load::<Particle>(name)?;
        assert_eq!(
            (theirs.shape(), theirs.to_vec()?),
            (&[2, 3][..], particles.to_vec()?),
            "{name}"
        );
    }
    Ok(())
}

#[test]
fn fixed_arrays_are_last_axes() -> Result<()> {
    let x = Inputs::new(3).ordinary::<f32>([5, 2, 3]);
    let np = numpy!(x);
    let folder = Folder::new(&np);
    np.run("np.savez(path('theirs'), x, np.asfortranarray(x))");
    let file = Archive::open_npz(folder.path("theirs.npz"))?;
    for name in file.names() {
        let matrices = file.load::<[[f32; 3]; 2]>(name)?;
        assert_eq!(matrices.shape(), [5]);
        matrices.save_npy(folder.path("ours.npy"))?;
        np.exact(&x, "np.load(path('ours.npy'))");
    }
    Ok(())
}

#[test]
fn reinterpret_is_view() -> Result<()> {
    let x = Inputs::new(4).extreme::<u32>([3, 4, 6]);
    let np = numpy!(x);
    let views = [
        (x.view(), "x"),
        (x.slice(s![1.., ..;-1, 2..])?, "x[1:, ::-1, 2:]"),
        (x.slice(s![.., ..0])?, "x[:, :0]"),
        (x.slice(s![.., .., ..0])?, "x[..., :0]"),
        (x.slice(s![1, 1])?.broadcast([2, 6])?, "np.broadcast_to(x[1, 1], (2, 6))"),
    ];
    for (view, code) in views {
        np.exact(view.reinterpret::<f32>(), &format!("{code}.view('f4')"));
        np.exact(view.reinterpret::<u8>(), &format!("{code}.view('u1')"));
        np.exact(view.reinterpret::<i64>(), &format!("{code}.view('i8')"));
    }
    np.exact(x.t().reinterpret::<f32>(), "x.T.view('f4')");
    np.exact(x.slice(s![1, 2, 3])?.reinterpret::<i32>(), "x[1, 2, 3].view('i4')");
    np.exact(x.slice(s![..1, 0, ..1])?.t().reinterpret::<u8>(), "x[:1, 0, :1].T.view('u1')");
    np.fails(x.t().reinterpret::<u8>(), "x.T.view('u1')");
    np.fails(x.slice(s![1, 2, 3])?.reinterpret::<u8>(), "x[1, 2, 3, ...].view('u1')");
    np.fails(x.view().reinterpret::<c64>(), "x.view('c16')");

    let bytes = x.view().reinterpret::<u8>()?.to_vec()?;
    np.exact(RocArray::<i64>::from_bytes(&bytes[3..83]), "np.frombuffer(x, 'i8', 10, 3)");
    np.fails(RocArray::<i64>::from_bytes(&bytes[3..]), "np.frombuffer(x, 'i8', -1, 3)");
    Ok(())
}
