//! The kernel driver's files, as ordinary files in a folder of the card's own.
//!
//! Node 0 is the host, and each card follows. The names of the properties are those of
//! `kfd_topology.c` in Linux.

use std::fs;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::Result;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use amd_isa::Target;

use crate::fatal;
use crate::settings::{self, Card, settings};

/// The system paths that lead into [`root`].
pub const REDIRECTED: [&str; 5] =
    ["/dev/kfd", "/dev/dri", "/sys/devices/virtual/kfd", "/sys/class/kfd", "/sys/module/amdgpu"];
/// The driver's id of the first card.
pub const FIRST_GPU_ID: u32 = 1000;
pub const FIRST_RENDER_MINOR: usize = 128;
const TOPOLOGY: &str = "sys/devices/virtual/kfd/kfd/topology";

/// The folder that stands for `/`. Processes that emulate the same machine share it.
pub fn root() -> &'static Path {
    static ROOT: LazyLock<PathBuf> = LazyLock::new(|| {
        create(&files(&settings().cards))
            .unwrap_or_else(|error| fatal(format!("cannot write its files: {error}")))
    });
    &ROOT
}

fn create(files: &[(String, String)]) -> Result<PathBuf> {
    let digest = BuildHasherDefault::<DefaultHasher>::new().hash_one(files);
    let root = settings::home().join(format!("machines/{digest:016x}"));
    if root.exists() {
        return Ok(root);
    }
    let partial = root.with_extension(std::process::id().to_string());
    for (path, text) in files {
        let path = partial.join(path);
        fs::create_dir_all(path.parent().expect("it is inside the root"))?;
        fs::write(path, text)?;
    }
    fs::create_dir_all(partial.join("sys/class/kfd"))?;
    std::os::unix::fs::symlink("../../devices/virtual/kfd/kfd", partial.join("sys/class/kfd/kfd"))?;
    // Another process may have been quicker.
    fs::rename(&partial, &root).or_else(|_| fs::remove_dir_all(&partial))?;
    Ok(root)
}

/// The text of a `properties` file.
macro_rules! properties {
    ($($name:ident = $value:expr),* $(,)?) => {
        [$(format!("{} {}\n", stringify!($name), $value)),*].concat()
    };
}

fn files(cards: &[Card]) -> Vec<(String, String)> {
    let mut files = vec![
        ("dev/kfd".into(), String::new()),
        ("sys/module/amdgpu/initstate".into(), "live\n".into()),
    ];
    // A render node holds its card's target, for the hooks of libdrm.
    let node = |(i, card): (_, &Card)| {
        (format!("dev/dri/renderD{}", FIRST_RENDER_MINOR + i), card.target.to_string())
    };
    files.extend(cards.iter().enumerate().map(node));
    let mut add = |path: String, text| files.push((format!("{TOPOLOGY}/{path}"), text));
    add("generation_id".into(), "1\n".into());
    add(
        "system_properties".into(),
        properties!(platform_oem = 0, platform_id = 0, platform_rev = 0),
    );

    // A link to a card's memory needs a large BAR.
    let reachable: Vec<_> = (1..=cards.len()).filter(|node| cards[node - 1].large_bar).collect();
    add("nodes/0/gpu_id".into(), "0\n".into());
    add("nodes/0/properties".into(), host(reachable.len()));
    add("nodes/0/mem_banks/0/properties".into(), memory_bank(0, 16 << 30));
    for (i, &node) in reachable.iter().enumerate() {
        add(format!("nodes/0/io_links/{i}/properties"), link(0, node));
    }
    for (index, card) in cards.iter().enumerate() {
        let node = index + 1;
        let peers: Vec<_> = reachable.iter().filter(|&&other| other != node).collect();
        let mut add = |path: &str, text| add(format!("nodes/{node}/{path}"), text);
        add("gpu_id", format!("{}\n", FIRST_GPU_ID as usize + index));
        add("properties", gpu(card, index, peers.len()));
        add(
            "mem_banks/0/properties",
            memory_bank(if card.large_bar { 1 } else { 2 }, card.memory_bytes),
        );
        add("caches/0/properties", cache(index, 1, 32));
        add("caches/1/properties", cache(index, 2, 4096));
        add("io_links/0/properties", link(node, 0));
        for (i, &&peer) in peers.iter().enumerate() {
            add(&format!("p2p_links/{i}/properties"), link(node, peer));
        }
    }
    files
}

fn host(links: usize) -> String {
    properties! {
        cpu_cores_count = std::thread::available_parallelism().map_or(1, usize::from),
        simd_count = 0, mem_banks_count = 1, caches_count = 0, io_links_count = links,
        p2p_links_count = 0, cpu_core_id_base = 0, simd_id_base = 0, gfx_target_version = 0,
        drm_render_minor = 0, max_engine_clk_ccompute = 3000,
    }
}

fn first_simd_id(card: usize) -> usize {
    0x8000_1000 + 0x1000 * card
}

fn gpu(card: &Card, index: usize, peers: usize) -> String {
    const WATCH_POINTS: u32 = 0x280;
    const DOORBELL_TYPE_2: u32 = 0x2000;
    const TRAP_DEBUGGING: u32 = 0x8000;
    const SRAM_ECC: u32 = 1 << 26;
    const SVM: u32 = 1 << 27;
    // HSA 6.3.3, the newest that can be tested, does not know gfx950. It is shown the closest card.
    let shown =
        if card.target.to_string() == "gfx950" { "gfx942".parse().unwrap() } else { card.target };
    let (Target { major, minor, stepping }, is_rdna) = (shown, shown.is_rdna());
    let has_ecc = !is_rdna && (minor, stepping) >= (0, 6);
    let simds = if is_rdna { 2 } else { 4 };
    properties! {
        cpu_cores_count = 0, cpu_core_id_base = 0, mem_banks_count = 1, caches_count = 2,
        io_links_count = 1, p2p_links_count = peers,
        simd_count = card.compute_units * simds, simd_per_cu = simds,
        simd_id_base = first_simd_id(index), max_waves_per_simd = if is_rdna { 16 } else { 8 },
        wave_front_size = if is_rdna { 32 } else { 64 },
        array_count = 1, simd_arrays_per_engine = 1, cu_per_simd_array = card.compute_units,
        num_xcc = 1, lds_size_in_kb = card.shared_kib, gds_size_in_kb = 0, num_gws = 64,
        max_slots_scratch_cu = 32, local_mem_size = 0,
        gfx_target_version = major * 10000 + minor * 100 + stepping,
        vendor_id = 0x1002, device_id = if is_rdna { 0x744c } else { 0x74a1 },
        domain = 0, location_id = 0x300 + 0x100 * index, hive_id = 0, unique_id = 1 + index,
        drm_render_minor = FIRST_RENDER_MINOR + index,
        num_sdma_engines = 2, num_sdma_xgmi_engines = 0, num_sdma_queues_per_engine = 6,
        num_cp_queues = 8, fw_version = 550, sdma_fw_version = 24, debug_prop = 1511,
        max_engine_clk_fcompute = 2100, max_engine_clk_ccompute = 3000,
        capability = WATCH_POINTS | DOORBELL_TYPE_2 | TRAP_DEBUGGING | SVM | if has_ecc { SRAM_ECC } else { 0 },
    }
}

/// The heap is 0 for the host's memory, 1 for a card's that the host can address, and else 2.
fn memory_bank(heap: u32, bytes: u64) -> String {
    properties!(heap_type = heap, size_in_bytes = bytes, flags = 0, width = 384, mem_clk_max = 1250)
}

fn cache(card: usize, level: u32, kib: u32) -> String {
    let data_cache_of_a_gpu = 9;
    properties! {
        processor_id_low = first_simd_id(card), level = level, size = kib, cache_line_size = 128,
        cache_lines_per_tag = 0, association = 0, latency = 0, type = data_cache_of_a_gpu,
        sibling_map = "1,0,0,0",
    }
}

fn link(from: usize, to: usize) -> String {
    let pci_express = 2;
    properties! {
        type = pci_express, version_major = 0, version_minor = 0, node_from = from, node_to = to,
        weight = 20, min_latency = 0, max_latency = 0, min_bandwidth = 0, max_bandwidth = 32000,
        recommended_transfer_size = 0, flags = 1,
    }
}
