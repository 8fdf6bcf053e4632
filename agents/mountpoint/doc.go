// Package mountpoint lets commands remove a folder that something is mounted on,
// so that `rm -rf node_modules` and `cargo clean` work on an overlay. It is for
// Linux only.
package mountpoint
