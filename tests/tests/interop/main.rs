//! Random numbers, and arrays that come from or go to files, other libraries and other processes.

mod random;
