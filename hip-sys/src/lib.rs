//! Raw C types and lazily loaded function tables.
