// usage: soften IN OUT
#include <halation/halation.h>
#include <halation/io.h>

#include <iostream>

int main(int count, char** words) {
    if (count != 3) {
        std::cerr << "usage: soften IN OUT\n";
        return 2;
    }
    try {
        const halation::io::ImageFile file = halation::io::read(words[1]);
        const halation::Chain chain = {{halation::GaussianBlur{.sigma = 2}}};
        const halation::Image soft = halation::apply_chain(chain, file.image.view());
        halation::io::write(words[2], soft.view(), file.metadata);
    } catch (const halation::Error& error) {
        std::cerr << error.what() << "\n";
        return 1;
    }
}
