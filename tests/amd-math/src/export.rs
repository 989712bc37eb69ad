//! Macros that export C functions. Each checks at compile time that a function's signature is the
//! one in hip-sys's table.

/// Exports functions whose bodies give a [`Result`](crate::status::Result).
macro_rules! export {
    ($table:ty; $(fn $name:ident($($arg:ident: $ty:ty),* $(,)?) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        #[allow(unsafe_op_in_unsafe_fn, reason = "the C caller vouches for every pointer")]
        unsafe extern "C" fn $name($($arg: $ty),*) -> std::ffi::c_int {
            let _same_signature = |table: &$table| {
                let _: unsafe extern "C" fn($($ty),*) -> std::ffi::c_int = table.$name;
            };
            $crate::status::call(stringify!($name), || $body)
        }
    )*};
}

/// Exports the four precisions of routines. The name before a body is bound to the member's
/// [`Type`](crate::matrix::Type).
macro_rules! export_families {
    ($table:ty; $(fn $family:ident $members:tt $parameters:tt $ty:ident $body:block)*) => {$(
        export_families!(@family $table, $family $members $parameters $ty $body);
    )*};
    (@family $table:ty, $family:ident [$s:ident, $d:ident, $c:ident, $z:ident] $parameters:tt $ty:ident $body:block) => {
        export_families!(@member $table, $family $s $parameters $ty = F32, $body);
        export_families!(@member $table, $family $d $parameters $ty = F64, $body);
        export_families!(@member $table, $family $c $parameters $ty = C32, $body);
        export_families!(@member $table, $family $z $parameters $ty = C64, $body);
    };
    (@member $table:ty, $family:ident $name:ident ($($arg:ident: $t:ty),* $(,)?) $ty:ident = $type:ident, $body:block) => {
        #[unsafe(no_mangle)]
        #[allow(unsafe_op_in_unsafe_fn, reason = "the C caller vouches for every pointer")]
        unsafe extern "C" fn $name($($arg: $t),*) -> std::ffi::c_int {
            let _same_signature = |table: &$table| {
                let _: &hip_sys::math::Family<unsafe extern "C" fn($($t),*) -> std::ffi::c_int> = &table.$family;
            };
            let $ty = $crate::matrix::Type::$type;
            $crate::status::call(stringify!($name), || $body)
        }
    };
}
