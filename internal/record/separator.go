package record

// Separator returns the byte between the fields of this file.
func (r *Reader) Separator() byte { return r.separator }
