davit_test(command SOURCES command_test.cpp LIBRARIES davit_test_program)
