//! The shape of a Rust type, in the notation that the C++ probe prints: `i4` and `f4` for numbers,
//! `*` for a pointer, `s8` for a struct, `v` for `void` or an opaque type, and `(..)R` for a function.

/// `size` knows the structs that are not opaque, by their `type_name`.
pub fn of(name: &str, size: &dyn Fn(&str) -> Option<usize>) -> String {
    let name = name.trim();
    if let Some(target) = name.strip_prefix("*mut ").or(name.strip_prefix("*const ")) {
        return format!("*{}", of(target, size));
    }
    if let Some(function) = name.trim_start_matches("unsafe extern \"C\" ").strip_prefix("fn(") {
        let (mut depth, mut start, mut parameters) = (0, 0, Vec::new());
        for (at, c) in function.char_indices() {
            let is_arrow = function[..at].ends_with('-');
            depth += i32::from("(<".contains(c)) - i32::from(")>".contains(c) && !is_arrow);
            if (c == ',' && depth == 0) || depth < 0 {
                parameters.extend((at > start).then(|| of(&function[start..at], size)));
                start = at + 1;
            }
            if depth < 0 {
                break;
            }
        }
        let result = function[start..].trim_start_matches(" ->");
        return format!("({}){}", parameters.join(","), of(result, size));
    }
    match name {
        "bool" | "i8" | "u8" => "i1".into(),
        "i16" | "u16" => "i2".into(),
        "i32" | "u32" => "i4".into(),
        "i64" | "u64" | "isize" | "usize" => "i8".into(),
        "f32" => "f4".into(),
        "f64" => "f8".into(),
        _ => size(name).map_or("v".into(), |size| format!("s{size}")),
    }
}

#[test]
fn shapes_keep_what_the_abi_depends_on() {
    let size = |name: &str| (name == "a::Pair<1, 2>").then_some(8);
    let name =
        "fn(*mut a::Pair<1, 2>, unsafe extern \"C\" fn(u64, *const i8) -> i32, *mut *mut c_void)";
    assert_eq!(of(name, &size), "(*s8,(i8,*i1)i4,**v)v");
    assert_eq!(of("fn() -> f32", &size), "()f4");
}
