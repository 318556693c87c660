//! `awl sandbox`, as a user and as an attacker would run it.

#![cfg(target_os = "linux")]

macro_rules! attacks {
    ($($name:ident: $attack:expr;)*) => {$(
        #[test]
        fn $name() {
            $attack.check(std::path::Path::new(env!("CARGO_BIN_EXE_awl")), None).unwrap_or_else(|problem| panic!("{problem}"));
        }
    )*};
}

mod attacks;
mod attempt;
mod command;
mod page;
mod workflow;
mod world;
