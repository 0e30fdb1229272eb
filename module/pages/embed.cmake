# cmake -DNAME=symbol -DINPUT=text -DOUTPUT=source.c -P embed.cmake
file(READ ${INPUT} hex HEX)
string(REGEX REPLACE "(................................)" "\\1\n" hex "${hex}")
string(REGEX REPLACE "([0-9a-f][0-9a-f])" "'\\\\x\\1'," bytes "${hex}")
file(WRITE ${OUTPUT} "const char ${NAME}[] = {\n${bytes}0};\n")
