//! Graphs of kernel nodes.

use std::ffi::{c_char, c_uint};
use std::slice;
use std::sync::{Arc, Mutex};

use hip_sys::hip::{
    Hip, dim3, hipGraph_t, hipGraphExec_t, hipGraphNode_t, hipKernelNodeParams, hipStream_t,
};

use crate::execute::Geometry;
use crate::handles::Handles;
use crate::lock;
use crate::module::Launch;
use crate::settings::settings;
use crate::status::*;
use crate::stream::Stream;

/// Before ROCm 5.5, a node's function could not come from a module.
const FIRST_WITH_MODULE_NODES: i32 = 50_500_000;

/// A graph's nodes, in an order that their dependencies allow.
static GRAPHS: Handles<Mutex<Vec<Arc<Launch>>>> = Handles::new("graph");
static NODES: Handles<Launch> = Handles::new("graph node");
static EXECUTABLES: Handles<Vec<Arc<Launch>>> = Handles::new("executable graph");

export! { Hip;
    fn hipGraphCreate(graph: *mut hipGraph_t, flags: c_uint) {
        require(flags == 0, hipErrorInvalidValue)?;
        give(graph, GRAPHS.insert(Mutex::default()))
    }

    fn hipGraphDestroy(graph: hipGraph_t) {
        GRAPHS.remove(graph).map(drop)
    }

    fn hipGraphAddKernelNode(
        node: *mut hipGraphNode_t, graph: hipGraph_t, after: *const hipGraphNode_t, count: usize,
        parameters: *const hipKernelNodeParams,
    ) {
        let given = parameters.as_ref().ok_or(hipErrorInvalidValue)?;
        require(count == 0 || !after.is_null(), hipErrorInvalidValue)?;
        require(settings().version >= FIRST_WITH_MODULE_NODES, hipErrorInvalidDeviceFunction)?;
        let axes = |dim3 { x, y, z }| [x, y, z];
        let (groups, size) = (axes(given.gridDim), axes(given.blockDim));
        let geometry = Geometry { groups, size, shared_bytes: given.sharedMemBytes };
        let launch = Arc::new(Launch::new(given.func.cast(), geometry, given.kernelParams, given.extra)?);

        // A node runs as early as it may, so that a missing dependency shows.
        let graph = GRAPHS.get(graph)?;
        let mut order = lock(&graph);
        let mut place = 0;
        for &earlier in if count == 0 { &[] } else { slice::from_raw_parts(after, count) } {
            let earlier = NODES.get(earlier)?;
            let found = order.iter().rposition(|launch| Arc::ptr_eq(launch, &earlier));
            place = place.max(found.ok_or(hipErrorInvalidValue)? + 1);
        }
        order.insert(place, launch.clone());
        give(node, NODES.insert(launch))
    }

    fn hipGraphInstantiate(
        executable: *mut hipGraphExec_t, graph: hipGraph_t,
        _failed: *mut hipGraphNode_t, _log: *mut c_char, _log_len: usize,
    ) {
        let launches = lock(&*GRAPHS.get(graph)?).clone();
        give(executable, EXECUTABLES.insert(launches))
    }

    fn hipGraphLaunch(executable: hipGraphExec_t, stream: hipStream_t) {
        let stream = Stream::get(stream)?;
        EXECUTABLES.get(executable)?.iter().try_for_each(|launch| launch.clone().submit(&stream))
    }

    fn hipGraphExecDestroy(executable: hipGraphExec_t) {
        EXECUTABLES.remove(executable).map(drop)
    }
}
