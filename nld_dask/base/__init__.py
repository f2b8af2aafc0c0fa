"""What any package may use: errors, settings, arrays, kernels, files and wording."""
