//! Makes a doctest of each Rust block of the README and the manual.

/// Each page has a module's name and a path. One whose blocks need cargo features has a `cfg` too.
macro_rules! pages {
    ($($(#[$features:meta])? $name:ident $path:literal)*) => {
        $(
            #[cfg(doctest)]
            $(#[$features])?
            #[doc = include_str!(concat!("../../", $path))]
            mod $name {}
        )*

        #[cfg(test)]
        const PAGES: &[&str] = &[$($path),*];
    };
}

pages! {
    readme "README.md"
    algorithms "docs/algorithms.md"
    amd_tuning "docs/amd-tuning.md"
    architecture "docs/architecture.md"
    arrays "docs/arrays.md"
    bundles "docs/bundles.md"
    cluster "docs/cluster.md"
    comparison "docs/comparison.md"
    cpu "docs/cpu.md"
    faults "docs/faults.md"
    #[cfg(feature = "science")]
    fft "docs/fft.md"
    #[cfg(feature = "interop")]
    files "docs/files.md"
    fuse "docs/fuse.md"
    installation "docs/installation.md"
    #[cfg(all(feature = "interop", feature = "mpi"))]
    interop "docs/interop.md"
    kernels "docs/kernels.md"
    #[cfg(feature = "interop")]
    language "docs/language.md"
    nn "docs/nn.md"
    #[cfg(feature = "science")]
    numerics "docs/numerics.md"
    numpy "docs/numpy.md"
    performance "docs/performance.md"
    products "docs/products.md"
    random "docs/random.md"
    runtime "docs/runtime.md"
    #[cfg(feature = "science")]
    solvers "docs/solvers.md"
    source_kernels "docs/source-kernels.md"
    #[cfg(feature = "interop")]
    sparse "docs/sparse.md"
    tiles "docs/tiles.md"
    troubleshooting "docs/troubleshooting.md"
    tuning "docs/tuning.md"
    verification "docs/verification.md"
}

#[test]
fn every_block_of_every_page_is_compiled() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    for entry in root.join("docs").read_dir().unwrap() {
        let page = format!("docs/{}", entry.unwrap().file_name().display());
        assert!(!page.ends_with(".md") || PAGES.contains(&&*page), "add {page} to {}", file!());
    }
    for page in PAGES {
        let text = std::fs::read_to_string(root.join(page)).unwrap();
        let is_ignored = |line: &str| line.contains("```") && line.contains("ignore");
        assert!(!text.lines().any(is_ignored), "{page} has a block that is ignored; use `no_run`");
    }
}
