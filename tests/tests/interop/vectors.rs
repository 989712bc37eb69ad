//! Small vectors and matrices, against the glam crate.

use rocarray::prelude::*;
use rocarray::vectors::{self, glam};

/// Defines the same functions with our types, for devices, and with glam's.
macro_rules! in_both {
    ($($function:item)*) => {
        #[roc_device]
        mod ours {
            use rocarray::vectors::*;
            $($function)*
        }

        mod theirs {
            use rocarray::vectors::glam::*;
            $($function)*
        }
    };
}

in_both! {
    pub fn of_vectors(m: Mat4) -> [Vec4; 16] {
        let (a, b, c) = (m.x_axis.truncate(), m.y_axis.truncate(), m.z_axis);
        let (mut d, flat) = (m.w_axis, Vec2::from([a.x, b.y]));
        d += c;
        d *= 0.5;
        d[usize::from(a.x < 0.0)] -= 1.0;
        let cell = a.floor().as_ivec3();
        let (x, y, z): (f32, f32, f32) = b.into();
        let array: [f32; 4] = c.into();
        [
            a.cross(b).extend(a.dot(b)),
            a.normalize().extend(c.length()),
            (a * 0.0).normalize_or_zero().extend(a.distance(b) + a.distance_squared(b)),
            c.min(d) + 2.0 * c.max(d) - c.abs(),
            c.clamp(Vec4::NEG_ONE, Vec4::splat(2.0)),
            c.lerp(d, 0.25),
            b.reflect(Vec3::NEG_Y).extend(c.min_element() - d.max_element()),
            (1.0 - c) * d / (c.abs() + 1.0) - -d / 4.0,
            (1.0 / (d.abs() + Vec4::ONE)).recip(),
            d,
            Vec4::from((x, y, z, array[3])) + Vec4::W,
            flat.extend(flat.perp_dot(b.truncate())).extend(c[usize::from(b.x < 0.0) + 2]),
            (3 * cell.abs() - cell / 2 + IVec3::Z).as_vec3().extend(cell.dot(cell) as f32),
            (c.as_uvec4() * 2 + UVec4::new(1, 2, 3, 4)).as_vec4(),
            (c.as_dvec4() * 0.1).as_vec4(),
            c.map(|x| x * x) * d.element_sum() + Vec4::default(),
        ]
    }

    pub fn of_matrices(m: Mat4) -> [Vec4; 16] {
        let m = m + Mat4::from_diagonal(Vec4::splat(12.0));
        let (a, b, c) = (m.x_axis.truncate(), m.y_axis.truncate(), m.z_axis.truncate());
        let (three, two) = (Mat3::from_cols(a, b, c), Mat2::from_cols(a.truncate(), b.truncate()));
        let double = DMat3::from_cols(a.as_dvec3(), b.as_dvec3(), c.as_dvec3());
        let (inverse, product) = (m.inverse(), m * m.transpose() - Mat4::IDENTITY * 3.0);
        let affine = Mat4::from_translation(c) * Mat4::from_diagonal(b.extend(1.0));
        [
            inverse.x_axis,
            inverse.y_axis,
            inverse.z_axis,
            inverse.w_axis,
            product.col(usize::from(a.y < 0.0)),
            product.row(2 + usize::from(a.z < 0.0)),
            m * m.w_axis,
            Vec4::splat(m.determinant()),
            (three.inverse() * Vec3::new(1.0, 2.0, 3.0)).extend(0.0),
            (three * three.transpose()).y_axis.extend(three.determinant()),
            (two.inverse() * Vec2::new(1.0, 2.0)).extend(0.0).extend(0.0),
            (two * two).row(1).extend(two.determinant()).extend(0.0),
            (double.inverse() * DVec3::ONE).as_vec3().extend(0.0),
            affine.transform_point3(a).extend(0.0),
            affine.transform_vector3(a).extend(0.0),
            Mat4::from_cols_array_2d(&m.to_cols_array_2d()).z_axis + Mat4::default().y_axis,
        ]
    }
}

#[test]
fn results_are_glams() {
    #[roc_kernel]
    fn apply(inputs: &[vectors::Mat4], outputs: &mut [[[vectors::Vec4; 16]; 2]]) {
        let i = global_id().x;
        outputs[i] = [ours::of_vectors(inputs[i]), ours::of_matrices(inputs[i])];
    }
    let entry = |n: usize| (n * n % 1009) as f32 / 168.0 - 3.0;
    let matrix =
        |i: usize| glam::Mat4::from_cols_array(&std::array::from_fn(|k| entry(16 * i + k + 40)));
    let inputs: Vec<vectors::Mat4> = (0..50).map(|i| matrix(i).into()).collect();
    let mut outputs = RocArray::zeros(inputs.len()).unwrap();
    apply(&RocArray::from(&inputs), &mut outputs).launch(inputs.len()).unwrap();
    for (input, found) in inputs.into_iter().zip(outputs.to_vec().unwrap()) {
        assert_eq!(found, [ours::of_vectors(input), ours::of_matrices(input)]);
        let expected = [theirs::of_vectors(input.into()), theirs::of_matrices(input.into())];
        for (case, (&found, expected)) in found.iter().flatten().zip(expected.concat()).enumerate()
        {
            let tolerance = 1e-5 * expected.abs().max_element();
            assert!(expected.abs_diff_eq(found.into(), tolerance), "{case}: {found:?} {expected}");
        }
    }
}

#[test]
fn an_index_past_the_end_is_a_fault() {
    #[roc_kernel]
    fn set(cells: &mut [vectors::IVec3], axis: usize) {
        cells[0][axis] = 7;
    }
    let mut cells = RocArray::zeros(1).unwrap();
    set(&mut cells, 2).launch(1).unwrap();
    assert_eq!(glam::IVec3::from(cells.get([0]).unwrap()), glam::IVec3::Z * 7);
    set(&mut cells, 3).launch(1).unwrap();
    let found = synchronize().unwrap_err().to_string();
    assert!(found.contains("the len is 3 but the index is 3"), "{found}");
}
