//! Conversions. As Rust's `as` does, those to integers saturate, and turn NaN into zero.

use half::{bf16, f16};

use super::Table;

pub fn define(t: &mut Table) {
    t.vector("v_cvt_f32_i32", |a: i32| a as f32);
    t.vector("v_cvt_f32_u32", |a: u32| a as f32);
    t.vector("v_cvt_f64_i32", |a: i32| f64::from(a));
    t.vector("v_cvt_f64_u32", |a: u32| f64::from(a));
    t.vector("v_cvt_f16_i16", |a: i16| f16::from_f32(a.into()));
    t.vector("v_cvt_f16_u16", |a: u16| f16::from_f32(a.into()));
    for byte in 0..4 {
        t.vector(&format!("v_cvt_f32_ubyte{byte}"), move |a: u32| {
            f32::from((a >> (8 * byte)) as u8)
        });
    }

    t.vector("v_cvt_i32_f32", |a: f32| a as i32);
    t.vector("v_cvt_u32_f32", |a: f32| a as u32);
    t.vector("v_cvt_i32_f64", |a: f64| a as i32);
    t.vector("v_cvt_u32_f64", |a: f64| a as u32);
    t.vector("v_cvt_i16_f16", |a: f16| a.to_f32() as i16);
    t.vector("v_cvt_u16_f16", |a: f16| a.to_f32() as u16);
    t.vector("v_cvt_flr_i32_f32 v_cvt_floor_i32_f32", |a: f32| a.floor() as i32);
    t.vector("v_cvt_rpi_i32_f32 v_cvt_nearest_i32_f32", |a: f32| (a + 0.5).floor() as i32);
    t.vector("v_cvt_i32_i16", |a: i16| i32::from(a));
    t.vector("v_cvt_u32_u16", |a: u16| u32::from(a));

    t.vector("v_cvt_f32_f64", |a: f64| a as f32);
    t.vector("v_cvt_f64_f32", |a: f32| f64::from(a));
    t.vector("v_cvt_f16_f32", f16::from_f32);
    t.vector("v_cvt_f32_f16", f16::to_f32);
    t.vector("v_cvt_f32_bf16", |a: u16| u32::from(a) << 16);

    t.vector("v_pack_b32_f16", |a: f16, b: f16| pack([a, b], f16::to_bits));
    t.vector("v_cvt_pk_f16_f32", |a: f32, b: f32| pack([a, b], |x| f16::from_f32(x).to_bits()));
    t.vector("v_cvt_pk_bf16_f32", |a: f32, b: f32| pack([a, b], |x| bf16::from_f32(x).to_bits()));
    t.vector("v_cvt_pkrtz_f16_f32 v_cvt_pk_rtz_f16_f32", |a: f32, b: f32| {
        pack([a, b], towards_zero)
    });
    t.vector("v_cvt_pk_u16_u32", |a: u32, b: u32| pack([a, b], |x| x.min(0xffff) as u16));
    t.vector("v_cvt_pk_i16_i32", |a: i32, b: i32| {
        pack([a, b], |x| x.clamp(-0x8000, 0x7fff) as u16)
    });
}

fn pack<T>(pair: [T; 2], narrow: impl Fn(T) -> u16) -> u32 {
    let [low, high] = pair.map(narrow).map(u32::from);
    low | high << 16
}

fn towards_zero(x: f32) -> u16 {
    let nearest = f16::from_f32(x);
    nearest.to_bits() - u16::from(nearest.to_f32().abs() > x.abs())
}
