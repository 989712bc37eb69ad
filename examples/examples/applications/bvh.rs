//! Walks a bounding volume hierarchy with a stack.
//!
//! Of the spheres in the boxes that a ray enters, it finds the one that starts first along the ray.

use rocarray::prelude::*;

#[derive(Clone, Copy, DeviceStruct)]
pub enum Node {
    Leaf { first: u32, count: u32 },
    Inner { left: u32, right: u32, lo: [f32; 3], hi: [f32; 3] },
}

#[derive(DeviceStruct)]
struct Stack<const N: usize> {
    items: [u32; N],
    len: usize,
}

#[roc_device]
impl<const N: usize> Stack<N> {
    fn new() -> Self {
        Self { items: [0; N], len: 0 }
    }
    fn push(&mut self, x: u32) {
        self.items[self.len] = x;
        self.len += 1;
    }
    fn pop(&mut self) -> Option<u32> {
        self.len = self.len.checked_sub(1)?;
        Some(self.items[self.len])
    }
}

#[roc_kernel]
fn nearest(
    nodes: &[Node],
    spheres: &[[f32; 4]],
    rays: &[([f32; 3], [f32; 3])],
    hits: &mut [Option<u32>],
) {
    let (o, d) = rays[global_id().x];
    let mut stack = Stack::<32>::new();
    stack.push(0);
    let (mut best, mut hit) = (f32::INFINITY, None);
    while let Some(n) = stack.pop() {
        match nodes[n as usize] {
            Node::Inner { left, right, lo, hi } => {
                let (mut near, mut far) = (0.0f32, best);
                for a in 0..3 {
                    let (mut t0, mut t1) = ((lo[a] - o[a]) / d[a], (hi[a] - o[a]) / d[a]);
                    if t0 > t1 {
                        std::mem::swap(&mut t0, &mut t1);
                    }
                    (near, far) = (near.max(t0), far.min(t1));
                }
                if near <= far {
                    stack.push(left);
                    stack.push(right);
                }
            }
            Node::Leaf { first, count } => {
                for (k, &[x, y, z, r]) in
                    spheres[first as usize..][..count as usize].iter().enumerate()
                {
                    let t = (x - o[0]) * d[0] + (y - o[1]) * d[1] + (z - o[2]) * d[2] - r;
                    if t < best {
                        best = t;
                        hit = Some(first + k as u32);
                    }
                }
            }
        }
    }
    hits[global_id().x] = hit;
}

/// A centre and a radius.
pub type Sphere = [f32; 4];
/// An origin and a direction.
pub type Ray = ([f32; 3], [f32; 3]);

const LEAF_SIZE: usize = 4;

pub fn run(
    nodes: &RocArray<Node>,
    spheres: &RocArray<Sphere>,
    rays: &RocArray<Ray>,
    hits: &mut RocArray<Option<u32>>,
) -> rocarray::Result<()> {
    nearest(nodes, spheres, rays, hits).launch(rays.len())
}

/// A cloud of spheres in the unit cube, and its hierarchy.
pub fn scene(len: usize) -> (Vec<Node>, Vec<Sphere>) {
    let sphere = |i: usize| {
        let [x, y, z] = [0.819_172_5, 0.671_043_6, 0.549_700_5].map(|a| (i as f64 * a).fract());
        [x, y, z, 0.05 / (len as f64).cbrt()].map(|x| x as f32)
    };
    let (mut nodes, mut spheres) = (Vec::new(), Vec::from_iter((0..len).map(sphere)));
    build(&mut nodes, &mut spheres, 0, 0);
    (nodes, spheres)
}

/// Appends the tree of `spheres`, which start at `first`, and gives its root.
fn build(nodes: &mut Vec<Node>, spheres: &mut [Sphere], first: usize, axis: usize) -> u32 {
    let root = nodes.len();
    nodes.push(Node::Leaf { first: first as u32, count: spheres.len() as u32 });
    if spheres.len() > LEAF_SIZE {
        let lo = [0, 1, 2].map(|a| spheres.iter().map(|s| s[a] - s[3]).fold(f32::MAX, f32::min));
        let hi = [0, 1, 2].map(|a| spheres.iter().map(|s| s[a] + s[3]).fold(f32::MIN, f32::max));
        let half = spheres.len() / 2;
        spheres.select_nth_unstable_by(half, |a, b| a[axis].total_cmp(&b[axis]));
        let left = build(nodes, &mut spheres[..half], first, (axis + 1) % 3);
        let right = build(nodes, &mut spheres[half..], first + half, (axis + 1) % 3);
        nodes[root] = Node::Inner { left, right, lo, hi };
    }
    root as u32
}

/// The rays of a camera with `side`² pixels. Those at the edge miss the cube.
pub fn rays(side: usize) -> Vec<Ray> {
    let ray = |i: usize| {
        let [x, y] = [i % side, i / side].map(|at| 0.6 * ((at as f32 + 0.3) / side as f32 - 0.5));
        let length = (x * x + y * y + 1.0).sqrt();
        ([0.5, 0.5, -2.0], [x, y, 1.0].map(|d| d / length))
    };
    (0..side * side).map(ray).collect()
}

/// Checks up to about 500 rays by recursion.
pub fn is_right(nodes: &[Node], spheres: &[Sphere], rays: &[Ray], hits: &[Option<u32>]) -> bool {
    fn visit(tree: (&[Node], &[Sphere]), node: u32, (o, d): Ray, best: &mut (f32, Option<u32>)) {
        match tree.0[node as usize] {
            Node::Leaf { first, count } => {
                for k in first..first + count {
                    let sphere = tree.1[k as usize];
                    let t = (0..3).map(|a| (sphere[a] - o[a]) * d[a]).sum::<f32>() - sphere[3];
                    *best = if t < best.0 { (t, Some(k)) } else { *best };
                }
            }
            Node::Inner { left, right, lo, hi } => {
                let slabs = [0, 1, 2].map(|a| [lo[a], hi[a]].map(|wall| (wall - o[a]) / d[a]));
                let enters = slabs.iter().map(|t| t[0].min(t[1])).fold(0.0, f32::max);
                if enters <= best.0 && slabs.iter().all(|t| enters <= t[0].max(t[1])) {
                    visit(tree, right, (o, d), best);
                    visit(tree, left, (o, d), best);
                }
            }
        }
    }
    let agrees = |(&ray, &hit): (&Ray, &Option<u32>)| {
        let mut best = (f32::INFINITY, None);
        visit((nodes, spheres), 0, ray, &mut best);
        best.1 == hit
    };
    let sample = rays.iter().zip(hits).step_by(rays.len() / 500 + 1).all(agrees);
    sample && hits.contains(&None) && hits.iter().any(Option::is_some)
}
