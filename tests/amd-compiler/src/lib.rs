//! A test-only look-alike of ROCm 7's hipRTC and comgr, which no package registry has.
//!
//! Clang 23 turns HIP into bitcode, the LLVM of AMD's ROCm 10 wheel optimises it and generates the
//! code, and lld links it. Options and headers reach Clang as they do in ROCm 7, so a program that
//! fails there for their sake fails here too. The `install` script puts this library in front of a
//! real ROCm 6.3.3, whose runtime then loads and runs the code.
//!
//! It differs from the real compiler in a few ways. The device libraries are those of ROCm 6.4.3. It
//! has only the functions that rocarray calls. Of the options, only the target and the level of `-O`
//! reach LLVM, which therefore gives no remarks. Clang runs as a process of its own.

#![cfg(target_os = "linux")]

mod comgr;
mod gfx950;
mod hiprtc;
mod home;
mod llvm;
mod pipeline;
