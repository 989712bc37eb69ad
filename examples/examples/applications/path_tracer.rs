//! A path tracer for spheres of matte paint, metal, glass and light.

use std::ops::{Add, Mul, Neg, Sub};

use rocarray::prelude::*;

const BOUNCES: usize = 8;
/// A ray ignores nearer surfaces, such as the one that it has just left.
const NEAR: f32 = 0.001;

#[derive(Clone, Copy, Default, PartialEq, DeviceStruct)]
#[repr(C)]
pub struct Vector(pub f32, pub f32, pub f32);

#[roc_device]
impl Add for Vector {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0, self.1 + other.1, self.2 + other.2)
    }
}

#[roc_device]
impl Sub for Vector {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0, self.1 - other.1, self.2 - other.2)
    }
}

#[roc_device]
impl Mul for Vector {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        Self(self.0 * other.0, self.1 * other.1, self.2 * other.2)
    }
}

#[roc_device]
impl Mul<f32> for Vector {
    type Output = Self;

    fn mul(self, factor: f32) -> Self {
        self * Self(factor, factor, factor)
    }
}

#[roc_device]
impl Neg for Vector {
    type Output = Self;

    fn neg(self) -> Self {
        self * -1.0
    }
}

#[roc_device]
impl Vector {
    fn dot(self, other: Self) -> f32 {
        self.0 * other.0 + self.1 * other.1 + self.2 * other.2
    }

    fn unit(self) -> Self {
        self * self.dot(self).sqrt().recip()
    }

    fn reflect(self, normal: Self) -> Self {
        self - normal * (2.0 * self.dot(normal))
    }

    /// `None` beyond the critical angle.
    fn refract(self, normal: Self, ratio: f32) -> Option<Self> {
        let cosine = -self.dot(normal);
        let square = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
        (square > 0.0).then(|| self * ratio + normal * (ratio * cosine - square.sqrt()))
    }
}

/// A permuted congruential generator.
#[derive(DeviceStruct)]
struct Random(u32);

#[roc_device]
impl Random {
    fn uniform(&mut self) -> f32 {
        self.0 = self.0.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
        let word = ((self.0 >> ((self.0 >> 28) + 4)) ^ self.0).wrapping_mul(277_803_737);
        (word >> 8) as f32 / (1 << 24) as f32
    }

    fn in_ball(&mut self) -> Vector {
        loop {
            let corner = Vector(self.uniform(), self.uniform(), self.uniform());
            let point = corner * 2.0 - Vector(1.0, 1.0, 1.0);
            if point.dot(point) < 1.0 {
                break point;
            }
        }
    }
}

#[derive(Clone, Copy, DeviceStruct)]
pub enum Material {
    Matte { albedo: Vector },
    Metal { albedo: Vector, roughness: f32 },
    Glass { index: f32 },
    Light(Vector),
}

#[derive(Clone, Copy, DeviceStruct)]
pub struct Sphere {
    pub centre: Vector,
    pub radius: f32,
    pub material: Material,
}

#[derive(Clone, Copy, DeviceStruct)]
struct Ray {
    origin: Vector,
    direction: Vector,
}

#[roc_device]
impl Sphere {
    fn distance(&self, ray: &Ray) -> Option<f32> {
        let offset = self.centre - ray.origin;
        let middle = offset.dot(ray.direction);
        let square = middle * middle - offset.dot(offset) + self.radius * self.radius;
        let half = (square > 0.0).then(|| square.sqrt())?;
        [middle - half, middle + half].into_iter().find(|&t| t > NEAR)
    }
}

#[roc_device]
fn radiance(scene: &[Sphere], mut ray: Ray, random: &mut Random) -> Vector {
    let mut tint = Vector(1.0, 1.0, 1.0);
    for _ in 0..BOUNCES {
        let hits = scene.iter().filter_map(|sphere| Some((sphere.distance(&ray)?, sphere)));
        let Some((distance, sphere)) = hits.min_by(|a, b| a.0.total_cmp(&b.0)) else {
            return tint * Vector(0.5, 0.7, 1.0);
        };
        let origin = ray.origin + ray.direction * distance;
        let outward = (origin - sphere.centre).unit();
        let enters = ray.direction.dot(outward) < 0.0;
        let normal = if enters { outward } else { -outward };
        let (albedo, direction) = match sphere.material {
            Material::Matte { albedo } => (albedo, normal + random.in_ball()),
            Material::Metal { albedo, roughness } => {
                (albedo, ray.direction.reflect(normal) + random.in_ball() * roughness)
            }
            Material::Glass { index } => {
                let bent =
                    ray.direction.refract(normal, if enters { index.recip() } else { index });
                (Vector(1.0, 1.0, 1.0), bent.unwrap_or_else(|| ray.direction.reflect(normal)))
            }
            Material::Light(emission) => return tint * emission,
        };
        tint = tint * albedo;
        ray = Ray { origin, direction: direction.unit() };
    }
    Vector::default()
}

#[roc_kernel]
fn render(scene: &[Sphere], side: usize, samples: usize, image: &mut [Vector]) {
    let (x, y) = (global_id().x, global_id().y);
    let pixel = y * side + x;
    let paths = (0..samples).map(|sample| {
        let mut random = Random((pixel * samples + sample) as u32);
        let [u, v] = [x, y].map(|at| (at as f32 + random.uniform()) / side as f32);
        let direction = Vector(u - 0.5, 0.2 - v, 1.0).unit();
        radiance(scene, Ray { origin: Vector(0.0, 2.0, -3.0), direction }, &mut random)
    });
    let total = paths.fold(Vector::default(), |total, path| total + path);
    image[pixel] = total * (samples as f32).recip();
}

/// The image has `side`² pixels.
pub fn run(
    scene: &RocArray<Sphere>,
    side: usize,
    samples: usize,
    image: &mut RocArray<Vector>,
) -> rocarray::Result<()> {
    render(scene, side, samples, image).launch([side, side])
}

/// The ground, and `rows`² balls on it.
pub fn scene(rows: usize) -> Vec<Sphere> {
    let ball = |i: usize| {
        let albedo = Vector(0.9, 0.2 + (i % 5) as f32 / 7.0, 0.2 + (i % 3) as f32 / 3.0);
        let material = match i % 4 {
            0 => Material::Matte { albedo },
            1 => Material::Metal { albedo, roughness: 0.2 },
            2 => Material::Glass { index: 1.5 },
            _ => Material::Light(albedo * 2.0),
        };
        let [x, z] = [i % rows, i / rows].map(|at| 4.0 * (at as f32 + 0.5) / rows as f32);
        let radius = 1.5 / rows as f32;
        Sphere { centre: Vector(x - 2.0, radius, z), radius, material }
    };
    let material = Material::Matte { albedo: Vector(0.6, 0.6, 0.6) };
    let ground = Sphere { centre: Vector(0.0, -30.0, 2.0), radius: 30.0, material };
    (0..rows * rows).map(ball).chain([ground]).collect()
}

/// Traces up to about 200 pixels again, by recursion and in `f64`. A few paths then take another turn,
/// so this bounds the mean error.
pub fn is_right(scene: &[Sphere], side: usize, samples: usize, image: &[Vector]) -> bool {
    let error = |pixel: usize| {
        let mut rest = reference::widen(image[pixel]);
        for sample in 0..samples {
            let mut random = Random((pixel * samples + sample) as u32);
            let [u, v] = [pixel % side, pixel / side]
                .map(|at| (at as f64 + f64::from(random.uniform())) / side as f64);
            let ray = [[0.0, 2.0, -3.0], [u - 0.5, 0.2 - v, 1.0]];
            let light = reference::trace(scene, ray, &mut random, BOUNCES);
            rest = reference::moved(rest, light, -1.0 / samples as f64);
        }
        reference::dot(rest, rest).sqrt()
    };
    let errors: Vec<f64> = (0..side * side).step_by(side * side / 200 + 1).map(error).collect();
    errors.iter().sum::<f64>() < 0.003 * errors.len() as f64
}

mod reference {
    use super::{Material, NEAR, Random, Sphere, Vector};

    type Triple = [f64; 3];

    pub fn widen(Vector(x, y, z): Vector) -> Triple {
        [x.into(), y.into(), z.into()]
    }

    pub fn dot(a: Triple, b: Triple) -> f64 {
        a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
    }

    pub fn moved(from: Triple, along: Triple, by: f64) -> Triple {
        [from[0] + by * along[0], from[1] + by * along[1], from[2] + by * along[2]]
    }

    pub fn trace(
        scene: &[Sphere],
        [o, d]: [Triple; 2],
        random: &mut Random,
        left: usize,
    ) -> Triple {
        if left == 0 {
            return [0.0; 3];
        }
        let (d, mut nearest) = (moved([0.0; 3], d, 1.0 / dot(d, d).sqrt()), (f64::MAX, None));
        for sphere in scene {
            let from = moved(o, widen(sphere.centre), -1.0);
            let (b, c) = (dot(from, d), dot(from, from) - f64::from(sphere.radius).powi(2));
            for t in [-b - (b * b - c).sqrt(), -b + (b * b - c).sqrt()] {
                if t > NEAR.into() && t < nearest.0 {
                    nearest = (t, Some(sphere));
                }
            }
        }
        let (t, Some(sphere)) = nearest else { return [0.5, 0.7, 1.0] };
        let point = moved(o, d, t);
        let radial = moved(point, widen(sphere.centre), -1.0);
        let side = -dot(radial, d).signum();
        let normal = radial.map(|x| side * x / f64::from(sphere.radius));
        let cosine = -dot(d, normal);
        let mirrored = moved(d, normal, 2.0 * cosine);
        let (albedo, onward) = match sphere.material {
            Material::Light(emission) => return widen(emission),
            Material::Matte { albedo } => {
                (widen(albedo), moved(normal, widen(random.in_ball()), 1.0))
            }
            Material::Metal { albedo, roughness } => {
                (widen(albedo), moved(mirrored, widen(random.in_ball()), roughness.into()))
            }
            Material::Glass { index } => {
                let tangent = moved(d, normal, cosine).map(|x| x * f64::from(index).powf(-side));
                let depth = (1.0 - dot(tangent, tangent)).sqrt();
                ([1.0; 3], if depth > 0.0 { moved(tangent, normal, -depth) } else { mirrored })
            }
        };
        let light = trace(scene, [point, onward], random, left - 1);
        [0, 1, 2].map(|colour| albedo[colour] * light[colour])
    }
}
