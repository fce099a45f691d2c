export type * from './changes';
export type * from './connector';
export type * from './cursors';
export type * from './reading';
export type * from './writing';
