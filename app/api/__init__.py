"""The Python API: one module per command. Users call the functions as `tunery.tune` and so on."""
