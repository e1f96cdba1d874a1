"""From records to matches: types, the watermark of one input or several, and the stream."""
