// What the page shares with the charts and needs before they are loaded. The page imports this as `#display`.

export { runOf, type Run } from './runs.js';
export {
  cellClass,
  namePieces,
  shapeSectionId,
  sourceOf,
  stampOf,
  tableClass,
  type Credit,
} from './sections.js';
