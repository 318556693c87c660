//! The run record: what each stage saw, decided and spent.
