% Writes the MAT files of this folder: octave make.m
patient = (1:12)';
X = mod(patient, 3) * (1:4) + mod(patient .^ 2 * (1:4), 7) / 8;
K = X * X';
patients = arrayfun(@(n) sprintf('P%d', n), patient, 'UniformOutput', false);
genes = {'TP53', 'EGFR', 'MYC', 'KRAS'};
padded = char(patients);
study.rna = X;
study.protein = single(2 * X);
study.patients = patients;
save_header_format_string('# Created by Octave');
save -v7 kernel-v7.mat K
save -v6 kernel-v6.mat K
save -text kernel-text.mat K
save -v7 cells.mat X patients genes
save -v7 characters.mat X padded
save -v7 structure.mat study
