//! The names of twins: the hidden items through which device code reaches a function.
//!
//! Each device function has one that describes it for a GPU, and one that the CPU runs.

use quote::format_ident;
use syn::Ident;
use syn::ext::IdentExt;

/// Each free function's constant of this name uses those of its callees. So mutual recursion is a
/// cycle of constants, and rustc's message for one quotes the name.
pub const RECURSION_CHECK: &str = "DEVICE_CODE_CANNOT_RECURSE_SO_WRITE_A_LOOP";

#[derive(Clone, Copy)]
pub enum Twin {
    /// Describes a call through a path.
    Describe,
    /// Describes a method call.
    DescribeMethod,
    /// Says whether an inherent method may hide this generic method of a trait.
    MayBeHidden,
    /// Runs a call through a path.
    Run,
    /// Runs a call through a path whose last name is also a built-in's.
    RunOrBuiltIn,
    /// Runs a method call.
    RunMethod,
}

impl Twin {
    pub fn of(self, function: &Ident) -> Ident {
        // rustc quotes the names of a path's twins if they are missing.
        let (before, after) = match self {
            Self::Describe => ("", "_marked_roc_device"),
            Self::Run => ("", "_marked_roc_device_for_cpu"),
            Self::RunOrBuiltIn => ("", "_marked_roc_device_or_built_in"),
            Self::DescribeMethod => ("__roc_find_", ""),
            Self::MayBeHidden => ("__roc_hidden_", ""),
            Self::RunMethod => ("__roc_call_", ""),
        };
        format_ident!("{before}{}{after}", function.unraw(), span = function.span())
    }
}
