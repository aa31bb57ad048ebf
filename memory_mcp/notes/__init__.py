"""What a note is: fields, front matter, taste lines, links, confidence. No I/O."""
