import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import ts from 'typescript-eslint';

/** Holds a folder to the import rules of docs/architecture.md. */
const mayNotImport = (files, folders) => ({
  files,
  rules: {
    'no-restricted-imports': [
      'error',
      { patterns: [{ regex: `^(\\.\\./)+(shared/)?(${folders.join('|')})/`, allowTypeImports: true }] },
    ],
  },
});
const outside = ['infra', 'test', 'functions'];
const programs = ['relay', 'cli', ...outside];

export default defineConfig(
  { ignores: ['dist/'] },
  js.configs.recommended,
  ts.configs.strictTypeChecked,
  {
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      'no-undef': 'off',
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_' }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      '@typescript-eslint/switch-exhaustiveness-check': 'error',
    },
  },
  {
    files: ['{functions,shared,infra}/**/*.ts'],
    rules: { '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }] },
  },
  {
    // Tests go without annotations, so their parameters are implicitly untyped.
    files: ['test/**'],
    rules: {
      '@typescript-eslint/no-unsafe-argument': 'off',
      '@typescript-eslint/no-unsafe-assignment': 'off',
      '@typescript-eslint/no-unsafe-call': 'off',
      '@typescript-eslint/no-unsafe-member-access': 'off',
      '@typescript-eslint/no-unsafe-return': 'off',
      '@typescript-eslint/restrict-template-expressions': 'off',
      '@typescript-eslint/restrict-plus-operands': 'off',
      '@typescript-eslint/no-base-to-string': 'off',
      '@typescript-eslint/no-confusing-void-expression': 'off',
      '@typescript-eslint/no-misused-spread': 'off',
    },
  },
  { files: ['.eslint.config.js'], extends: [ts.configs.disableTypeChecked] },
  {
    // An oracle that borrowed from the product would share its mistakes.
    files: ['test/chaos/oracle/**'],
    rules: { 'no-restricted-imports': ['error', { patterns: [{ regex: '^(?!node:|\\./[\\w-]+\\.ts$)' }] }] },
  },
  mayNotImport(['functions/**', 'shared/{relay,cli}/**'], outside),
  mayNotImport(['shared/runtime/**'], ['steps', ...programs]),
  mayNotImport(['shared/steps/**'], ['kube', 'azure', 'queue', ...programs]),
  mayNotImport(['shared/{kube,azure,queue}/**'], ['steps', 'runtime', ...programs]),
  mayNotImport(['shared/api/**'], ['kube', 'azure', 'queue', 'steps', 'runtime', ...programs]),
);
