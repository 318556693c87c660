//! The model proxy: holds the key and meters what is spent.
