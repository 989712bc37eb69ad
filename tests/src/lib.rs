//! Support code for the tests of rocarray.
